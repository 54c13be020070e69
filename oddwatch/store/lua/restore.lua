-- Write back what snapshot.lua read, unless the stream exists. The blobs are the items of its own keys, in order.

if redis.call('EXISTS', meta) == 1 then return 0 end

local first = 1
for _, key in ipairs(args.own) do
  local stop = first + key.items
  for item = first, stop - 1, key.is_list and 1 or 2 do
    if key.is_list then
      redis.call('RPUSH', own_keys()[key.place], blobs[item])
    else
      redis.call('HSET', own_keys()[key.place], blobs[item], blobs[item + 1])
    end
  end
  first = stop
end

for place, rank in ipairs(args.ranks) do
  if rank ~= cjson.null then redis.call('ZADD', name_indexes()[place], rank, args.name) end
end
list_tags()
for _, part in ipairs(redis.call('HKEYS', places)) do list_incident(part, redis.call('HGET', places, part)) end
for _, place in ipairs(args.open) do redis.call('ZADD', open_incidents, 0, place) end

-- What the source's workers were in the middle of means nothing here.
redis.call('HDEL', meta, 'wakeup', 'strikes', 'blocked', 'job_leases')
if redis.call('EXISTS', inbox) == 1 then wake() end
return 1
