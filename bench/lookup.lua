-- A script for wrk, with one thread: wrk ... -- KEYS BODY [ANSWERS]
-- KEYS has one key of 36 bytes after another. Each request is BODY with the next of them in the place of %s.
-- With ANSWERS, every answer's body goes to that file.

local width, at = 36, 1
local keys, before, after

function init(arguments)
  keys = assert(io.open(arguments[1], "rb")):read("*a")
  local mark = string.rep("@", width)
  local whole = wrk.format("POST", nil, { ["Content-Type"] = "application/json" }, arguments[2]:format(mark))
  before, after = whole:match("^(.*)" .. mark .. "(.*)$")
  if arguments[3] then
    local answers = assert(io.open(arguments[3], "wb"))
    answers:setvbuf("no")
    response = function(_, _, body) answers:write(body) end
  end
end

function request()
  local key = keys:sub(at, at + width - 1)
  at = (at + width - 1) % #keys + 1
  return before .. key .. after
end

function done(summary)
  local errors = summary.errors
  local failed = errors.connect + errors.read + errors.write + errors.status + errors.timeout
  print(summary.requests, summary.duration, failed)
end
