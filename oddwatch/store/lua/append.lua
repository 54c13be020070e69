-- Append an entry to the inbox, and with it set a new layout if one is given.
-- `inherited`, if given, is an entry to put first: the settings that a new stream inherits.
-- `args.revision` is the layout that the entry was checked against: '' for a new stream, absent if any will do.

local entry, layout, inherited = unpack(blobs)
local held = read('revision', 'incarnation', 'version', 'accepted', 'scored', 'waiting_bytes', 'retired',
  'heard', 'newest', 'pace', 'live_gaps', 'live_seconds', 'wait', 'silence', 'longest', 'longest_age')

-- Learn the pace at which batches arrive, and return the new wait. silence.py explains the numbers.
local function learn_pace(gap, wait)
  local pace, seconds = tonumber(held.pace) or 0, tonumber(held.live_seconds) or 0
  local longest, gaps = tonumber(held.longest) or pace, (held.live_gaps or 0) + 1
  local most = wait > 0 and wait or math.huge  -- outages count for no more than the wait
  local counted = math.min(gap, most)
  if pace > 0 then pace = pace * 0.5 ^ (counted / (HALF_LIFE * pace)) end
  pace = math.max(pace, math.min(counted, longest))  -- a gap counts only as far as an earlier one bears it out
  local age = (held.longest_age or 0) + counted
  if gap >= longest / 2 or age > HALF_LIFE * math.min(longest, most) then longest, age = gap, 0 end
  -- A new stream starts over after a lone long gap, in case that is the first of its regular pauses.
  seconds = wait == 0 and gap > PACES * pace and 0 or seconds + counted
  if gaps >= LEAST_GAPS and seconds >= GRACE then wait = PACES * pace + GRACE end
  write('pace', pace)
  write('live_gaps', gaps)
  write('live_seconds', seconds)
  write('wait', wait)
  write('longest', longest)
  write('longest_age', age)
  return wait
end

-- Note a sign of life, and move the stream's deadline on.
local function hear(arrival)
  local wait, gap = tonumber(held.wait) or 0, held.newest and now() - held.heard or 0
  if arrival.watched and gap > 0 and math.abs(arrival.newest - held.newest) <= LIVE_SPEED * gap then
    wait = learn_pace(gap, wait)
  end
  write('heard', now())
  write('newest', arrival.newest)
  write('sender', arrival.sender)
  if held.retired ~= '0' then write('retired', 0) end
  gather('ZADD', deadlines, now() + (wait > 0 and wait or IDLE_CHECK), args.name)
  if held.silence then close_silence(held.silence) end
end

local revision = held.revision or ''
if args.revision and args.revision ~= revision then return {'stale'} end
if revision == '' and not layout then return {'absent'} end

if args.receipt then
  local receipt = redis.call('HGET', receipts, args.receipt)
  if receipt then
    local number, checksum = string.match(receipt, '(%d+) (%w+)')
    return {checksum == args.checksum and 'repeated' or 'reused', tonumber(number)}
  end
end

-- Batches and other calls have separate allowances, so that neither can shut the other out.
local waiting_batches = (held.accepted or 0) - (held.scored or 0)
if args.is_batch then
  if waiting_batches >= MAX_BATCHES or tonumber(held.waiting_bytes or 0) >= MAX_BYTES then return {'full'} end
elseif redis.call('LLEN', inbox) - waiting_batches >= MAX_CALLS then
  return {'full'}
end

if layout then
  redis.call('HSET', meta, 'layout', layout, 'revision', args.new_revision, 'incarnation', args.incarnation)
  held.incarnation = args.incarnation
  redis.call('ZADD', names, 0, args.name)
  unlist_tags()
  redis.call('HSET', meta, 'tags', args.tags)
  list_tags()
  -- A silent stream is checked at once, since the new settings may mute or unmute its incident.
  if redis.call('HSETNX', meta, 'heard', now()) == 1 or held.silence then
    gather('ZADD', deadlines, now() + (held.silence and 0 or IDLE_CHECK), args.name)
  end
end
if inherited then enqueue(inherited, held) end
enqueue(entry, held)
if not args.is_batch then return {'stored', 0} end

if args.arrival then hear(args.arrival) end
local number = (held.accepted or 0) + 1
write('accepted', number)
if args.receipt then
  redis.call('HSET', receipts, args.receipt, string.format('%d %s', number, args.checksum))
  if redis.call('RPUSH', receipt_order, args.receipt) > KEPT_RECEIPTS then
    redis.call('HDEL', receipts, redis.call('LPOP', receipt_order))
  end
end
return {'stored', number}
