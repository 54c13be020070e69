-- A script, so that the reads for a request's many streams are bundled like its appends.

return redis.call('HGET', meta, 'layout')
