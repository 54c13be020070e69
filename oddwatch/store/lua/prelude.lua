-- Shared by every script on a stream.
--
-- A full Redis judges a bundle of calls by its first write: one that starts by removing something runs to its end, and
-- one that starts by adding is refused whole. So workers' scripts remove first, and can drain a full server.

local args, blobs, unwritten  -- of the call in hand

local moment
local function now()
  if not moment then
    local time = redis.call('TIME')
    moment = time[1] + time[2] / 1e6
  end
  return moment
end

-- These fields of meta, by name.
local function read(...)
  local fields, values, held = {...}, redis.call('HMGET', meta, ...), {}
  for place = 1, #fields do held[fields[place]] = values[place] end
  return held
end

-- Set a field of meta when the call ends. One command for them all costs far less than one for each.
local function write(field, value)
  local count = #unwritten
  unwritten[count + 1], unwritten[count + 2] = field, value
end

-- Add arguments to a command on a shard's key, which is given once for all the calls of a bundle, after the last.
local gathered = {}
local function gather(command, key, first, second)
  local arguments = gathered[command .. key] or {command, key}
  gathered[command .. key] = arguments
  arguments[#arguments + 1] = first
  arguments[#arguments + 1] = second
end

-- A stream has one wake-up at a time, and meta names it: that is what keeps its turns in order.
local function wake(...)
  write('wakeup', redis.call('XADD', wakeups, '*', 'stream', args.name, ...))
end

local function enqueue(entry, held)
  held = held or read('incarnation', 'version', 'scored', 'waiting_bytes')
  held.waiting_bytes = (held.waiting_bytes or 0) + #entry
  write('waiting_bytes', held.waiting_bytes)
  if redis.call('RPUSH', inbox, entry) > 1 then return end
  gather('ZADD', behind, now(), args.name)
  if #entry > 4096 then return wake() end
  -- A small entry rides along with its wake-up, which spares the scorer a round trip.
  wake('incarnation', held.incarnation, 'version', held.version or '', 'scored', held.scored or '0', 'entry', entry)
end

local acknowledged = {}
local function acknowledge()
  acknowledged[#acknowledged + 1] = args.wakeup
end

-- The shard's sorted sets whose members are stream names. Their order is part of a backup's format.
local function name_indexes()
  return {names, jobs, questions, behind, stale, deadlines, flagged}
end

local function list_tags()
  for code in string.gmatch(redis.call('HGET', meta, 'tags') or '', '%w+') do
    redis.call('ZADD', tagged, 0, code .. args.name)
  end
end

local function unlist_tags()
  for code in string.gmatch(redis.call('HGET', meta, 'tags') or '', '%w+') do
    redis.call('ZREM', tagged, code .. args.name)
  end
end

local function list_incident(part, place, open)
  redis.call('HSET', places, part, place)
  redis.call('ZADD', incidents, 0, place)
  if open then redis.call('ZADD', open_incidents, 0, place) end
  local group = redis.call('HGET', groups, part)
  if group then redis.call('ZADD', grouped, 0, group .. ' ' .. place) else redis.call('ZADD', ungrouped, 0, place) end
end

local function unlist_incident(part)
  local place = redis.call('HGET', places, part)
  if not place then return end
  for _, index in ipairs({incidents, open_incidents, ungrouped}) do redis.call('ZREM', index, place) end
  local group = redis.call('HGET', groups, part)
  if group then redis.call('ZREM', grouped, group .. ' ' .. place) end
end

local function forget_incident(part)
  unlist_incident(part)
  for _, hash in ipairs({places, groups, silences}) do redis.call('HDEL', hash, part) end
end

local function amend_silence(part, field, value)
  local silence = cjson.decode(redis.call('HGET', silences, part))
  silence[field] = value
  redis.call('HSET', silences, part, cjson.encode(silence))
end

local function close_silence(part)
  redis.call('HDEL', meta, 'silence')
  redis.call('ZREM', open_incidents, redis.call('HGET', places, part))
  amend_silence(part, 'end', now())
end
