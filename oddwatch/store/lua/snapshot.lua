-- Read all of a stream at one instant: its own keys, and its entries in the shard's sets.

if redis.call('EXISTS', meta) == 0 then return false end

local own = {}
for _, key in ipairs(own_keys()) do
  local is_list = redis.call('TYPE', key).ok == 'list'
  local items = is_list and redis.call('LRANGE', key, 0, -1) or redis.call('HGETALL', key)
  own[#own + 1] = {is_list and 1 or 0, items}
end

local ranks, open = {}, {}
for place, index in ipairs(name_indexes()) do ranks[place] = redis.call('ZSCORE', index, args.name) end
for _, place in ipairs(redis.call('HVALS', places)) do
  if redis.call('ZSCORE', open_incidents, place) then open[#open + 1] = place end
end
return {own, ranks, open}
