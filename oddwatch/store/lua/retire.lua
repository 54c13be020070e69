-- Expect no more points. If some come all the same, the stream's pace is learnt anew.
-- The blob is the entry that has the monitor close its open incident.

if redis.call('EXISTS', meta) == 0 then return 0 end
redis.call('HDEL', meta, 'newest', 'pace', 'live_gaps', 'live_seconds', 'wait', 'longest', 'longest_age')
if redis.call('HGET', meta, 'retired') ~= '1' then enqueue(blobs[1]) end
redis.call('HSET', meta, 'retired', 1)
local silence = redis.call('HGET', meta, 'silence')
if silence then close_silence(silence) end
return 1
