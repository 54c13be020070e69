-- Act on a deadline that passed, unless the stream was heard from, changed or retired meanwhile, and set the next.

local held = redis.call('HMGET', meta, 'heard', 'retired', 'silence', 'revision')
if held[1] ~= args.heard or (held[2] == '1') ~= args.retired or held[4] ~= args.revision then return end

redis.call('ZADD', deadlines, args.next, args.name)
if args.open and not held[3] then
  redis.call('HSET', meta, 'silence', args.open.part, 'silence_count', args.open.number)
  redis.call('HSET', silences, args.open.part, blobs[1])
  list_incident(args.open.part, args.open.place, true)
  forget_incident(args.open.forgotten)
elseif args.muted ~= nil and held[3] then
  amend_silence(held[3], 'muted', args.muted)
end
