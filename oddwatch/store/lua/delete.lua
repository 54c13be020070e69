-- Remove a stream and every trace of it in its shard. Work in flight then loses its comparison.

if args.idle then  -- an expiry holds only if nothing has happened since it was decided
  local held = redis.call('HMGET', meta, 'heard', 'version')
  if held[1] ~= args.idle.heard or held[2] ~= args.idle.version then return 0 end
  if redis.call('EXISTS', inbox, set_aside) > 0 then return 0 end
end

if redis.call('ZREM', names, args.name) == 0 then return 0 end
args.wakeup = redis.call('HGET', meta, 'wakeup')
if args.wakeup then acknowledge() end
for _, part in ipairs(redis.call('HKEYS', places)) do unlist_incident(part) end
unlist_tags()
for _, index in ipairs(name_indexes()) do redis.call('ZREM', index, args.name) end
redis.call('UNLINK', unpack(own_keys()))
return 1
