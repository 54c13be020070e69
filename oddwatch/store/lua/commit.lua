-- End a turn: the acknowledgement, state, verdicts, indexes and replies take effect together or not at all.
-- The blobs are the outcomes, then (if the state changed) the status and the parts written.

local held = read('wakeup', 'incarnation', 'version', 'job', 'model', 'waiting_bytes')
if held.wakeup ~= args.wakeup or held.incarnation ~= args.incarnation or (held.version or '') ~= args.version then
  return 0
end

local blobs_read = 0
local function next_blob()
  blobs_read = blobs_read + 1
  return blobs[blobs_read]
end

local function call_with_all(command, key, items)
  for first = 1, #items, 1000 do  -- Lua unpacks only some thousands at once
    redis.call(command, key, unpack(items, first, math.min(first + 999, #items)))
  end
end

local function put_aside(number, entry)
  redis.call('HSET', set_aside, number, entry)
  local numbers = redis.call('HKEYS', set_aside)
  if #numbers > KEPT_SET_ASIDE then redis.call('HDEL', set_aside, math.min(unpack(numbers))) end
end

local function index_incident(part, place, open)
  if place == '' then return forget_incident(part) end
  if open and redis.call('ZSCORE', open_incidents, place) then return end  -- it only goes on
  unlist_incident(part)
  list_incident(part, place, open)
end

local function schedule(job)
  redis.call('HDEL', meta, 'job', 'job_leases')
  redis.call('ZREM', jobs, args.name)
  if not job then return end
  redis.call('HSET', meta, 'job', job.attempt)
  redis.call('ZADD', jobs, now() - job.head_start, args.name)
  redis.call('PUBLISH', JOBS_CHANNEL, '')
end

redis.call('HDEL', meta, 'wakeup', 'strikes', 'blocked')
acknowledge()

for index, reply in ipairs(args.replies) do
  local outcome = next_blob()
  if reply.batch then
    redis.call('HSET', results, reply.batch, outcome)
    redis.call('HDEL', results, reply.batch - KEPT_RESULTS)
    if reply.failed then put_aside(reply.batch, redis.call('LINDEX', inbox, index - 1)) end
  end
  if reply.channel then redis.call('PUBLISH', reply.channel, reply.ticket .. outcome) end
end

local change = args.change
if change then
  write('version', change.version)
  write('status', next_blob())
  local written = {}
  for place, part in ipairs(change.written) do written[2 * place - 1], written[2 * place] = part, next_blob() end
  call_with_all('HSET', state, written)
  call_with_all('HDEL', state, change.removed)
  for _, incident in ipairs(change.incidents) do index_incident(unpack(incident)) end
  if change.question then
    gather('ZADD', questions, change.question, args.name)
  else
    gather('ZREM', questions, args.name)
  end
  if (change.job and change.job.attempt or false) ~= held.job then schedule(change.job) end
  if change.model ~= held.model then  -- a failed training leaves it stale
    write('model', change.model)
    redis.call('ZREM', stale, args.name)
  end
  if change.job then redis.call('ZADD', stale, 'NX', now(), args.name) end
end

for total, count in pairs(args.totals) do redis.call('HINCRBY', totals, total, count) end
if args.flagged then
  redis.call('HINCRBY', meta, 'flagged', args.totals.anomalous)
  redis.call('HSET', meta, 'flagged_latest', args.flagged)
  redis.call('ZADD', flagged, 0, args.name)
end

redis.call('LTRIM', inbox, #args.replies, -1)
write('waiting_bytes', held.waiting_bytes - args.bytes)
write('scored', args.scored)
if redis.call('EXISTS', inbox) == 1 then wake() else gather('ZREM', behind, args.name) end
return 1
