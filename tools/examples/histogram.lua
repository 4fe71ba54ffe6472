-- Prints a histogram of the durations of each function's calls, in powers of two.
--
-- uktrace script -S histogram.lua [FUNCTION...]
-- uktrace record -S histogram.lua -F FUNCTION -D 1 ./program

local BAR = 40
local functions, chosen = {}, nil

function uftrace_begin(ctx)
  if not ctx.record and #ctx.cmds > 0 then
    chosen = {}
    for _, name in ipairs(ctx.cmds) do chosen[name] = true end
  end
end

function uftrace_exit(ctx)
  if ctx.partial or (chosen and not chosen[ctx.name]) then return end
  local _, power = math.frexp(ctx.duration)
  local seen = functions[ctx.name]
  if not seen then
    seen = { name = ctx.name, calls = 0, time = 0, low = power, high = power, counts = {} }
    functions[ctx.name] = seen
  end
  seen.calls, seen.time = seen.calls + 1, seen.time + ctx.duration
  seen.low, seen.high = math.min(seen.low, power), math.max(seen.high, power)
  seen.counts[power] = (seen.counts[power] or 0) + 1
end

local function readable(nanoseconds)
  for _, unit in ipairs({ "ns", "us", "ms" }) do
    if nanoseconds < 1000 then return string.format("%.3g %s", nanoseconds, unit) end
    nanoseconds = nanoseconds / 1000
  end
  return string.format("%.3g s", nanoseconds)
end

function uftrace_end()
  local rows = {}
  for _, seen in pairs(functions) do rows[#rows + 1] = seen end
  table.sort(rows, function(a, b) return a.time > b.time end)
  for _, seen in ipairs(rows) do
    print(string.format("%s: %d calls", seen.name, seen.calls))
    for power = seen.low, seen.high do
      local count = seen.counts[power] or 0
      print(string.format("  < %8s %10d %s", readable(2 ^ power), count,
                          string.rep("#", math.ceil(BAR * count / seen.calls))))
    end
  end
end
