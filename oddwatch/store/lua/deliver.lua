-- End a job by putting its result (the blob) in the inbox. Only the first result for an outstanding job counts.

local held = redis.call('HMGET', meta, 'incarnation', 'job')
if held[1] == args.incarnation and held[2] == args.attempt and redis.call('ZREM', jobs, args.name) == 1 then
  enqueue(blobs[1])
end
