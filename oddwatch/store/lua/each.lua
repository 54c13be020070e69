-- Make each call in turn. The shard's KEYS are followed by each call's own; ARGV has each one's args, then its blobs.

local replies, taken = {}, 0
for first = SHARD_KEYS + 1, #KEYS, STREAM_KEYS do
  use_keys(unpack(KEYS, first, first + STREAM_KEYS - 1))
  args, blobs, unwritten = cjson.decode(ARGV[taken + 1]), {}, {}
  for place = 1, args.blobs do blobs[place] = ARGV[taken + 1 + place] end
  taken = taken + 1 + args.blobs
  local made, reply = pcall(run)  -- one stream's error is no other's
  local written = #unwritten > 0 and redis.pcall('HSET', meta, unpack(unwritten))
  if made and type(written) == 'table' then reply = written end  -- an error
  if not made and type(reply) ~= 'table' then
    reply = {err = string.match(reply, ': %-(%u+ .*)') or reply}  -- Redis 6 puts a line number before the error's code
  end
  replies[#replies + 1] = reply or false
end
if #acknowledged > 0 then
  redis.call('XACK', wakeups, SCORER_GROUP, unpack(acknowledged))
  redis.call('XDEL', wakeups, unpack(acknowledged))
end
for _, arguments in pairs(gathered) do redis.call(unpack(arguments)) end
return replies
