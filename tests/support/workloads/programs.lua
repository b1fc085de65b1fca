-- Small programs that between them use most of the interpreter. Each prints a checksum.
local scale = tonumber(arg[1])
local seed = 1

local function random(limit)
  seed = seed * 48271 % 2147483647
  return seed % limit + 1
end

local function word()
  local letters = {}
  for i = 1, 1 + random(5) do letters[i] = string.char(96 + random(random(26))) end
  return table.concat(letters)
end

local programs = {}
local function program(name, run) programs[#programs + 1] = { name, run } end

program("calls", function()
  local function paths(x, y)
    if x == 0 or y == 0 then return 1 end
    return paths(x - 1, y) + paths(x, y - 1)
  end
  local function sum(first, ...) return first and first + sum(...) or 0 end
  return paths(8, 8) + sum(string.byte(("varargs"):rep(12), 1, -1))
end)

program("integers", function()
  local composite, hash = {}, 0
  for n = 2, 15000 do
    if not composite[n] then
      for multiple = n * n, 15000, n do composite[multiple] = true end
      hash = (hash << 5 ~ hash >> 3 ~ n // 3) & 0xffffff
    end
  end
  return hash
end)

program("floats", function()
  local springs = {}
  for i = 1, 40 do springs[i] = { x = i + random(100) / 200, y = random(100) / 100, speed = 0.0 } end
  for _ = 1, 150 do
    for i = 2, #springs do
      local a, b = springs[i - 1], springs[i]
      local pull = (math.sqrt((a.x - b.x) ^ 2 + (a.y - b.y) ^ 2) - 1.2) * 0.01
      a.speed, b.speed = a.speed + pull, b.speed - pull
      b.x = b.x + b.speed * 0.1
    end
  end
  return math.floor(springs[20].x * 1000)
end)

program("garbage", function()
  local function grow(depth) return depth == 0 and {} or { grow(depth - 1), grow(depth - 1) } end
  local function count(tree) return tree[1] and 1 + count(tree[1]) + count(tree[2]) or 1 end
  return count(grow(11))
end)

program("objects", function()
  local Money = {}
  Money.__index = Money
  local function money(cents) return setmetatable({ cents = cents }, Money) end
  Money.__add = function(a, b) return money(a.cents + b.cents) end
  Money.__lt = function(a, b) return a.cents < b.cents end
  function Money:taxed(rate) return money(self.cents * (100 + rate) // 100) end
  local total, ceiling = money(0), money(700)
  for _ = 1, 1500 do
    local price = money(random(1000))
    total = total + (price < ceiling and price:taxed(7) or price)
  end
  return total.cents
end)

program("strings", function()
  local words, counts, distinct = {}, {}, 0
  for i = 1, 600 do words[i] = word() end
  local text = table.concat(words, " ")
  for found in text:gmatch("%a+") do counts[found] = (counts[found] or 0) + 1 end
  for key, count in pairs(counts) do distinct = distinct + #("%s=%3d"):format(key:upper(), count) end
  return distinct + #text:gsub("(%w)(%w*)a", "%2-%1") + (text:find("ab.-ba") or 0)
end)

program("sorting", function()
  local numbers = {}
  for i = 1, 1200 do table.insert(numbers, random(100000)) end
  table.sort(numbers, function(a, b) return a > b end)
  for _ = 1, 10 do table.remove(numbers, random(#numbers)) end
  return numbers[600]
end)

program("coroutines", function()
  local function source() for i = 1, 1500 do coroutine.yield(i) end end
  local function risky(n) return n % 10 == 0 and error({ n }) or n end
  local sum = 0
  for n in coroutine.wrap(source) do
    local ok, value = pcall(risky, n)
    sum = sum + (ok and value or -value[1])
  end
  return sum
end)

program("compiling", function()
  local lines = { "local t = { 1 }" }
  for i = 1, 150 do
    lines[#lines + 1] = ("do local function f(a) if a > %d then return a - 1 end return a * 2 + #'%s' end "
      .. "t[#t + 1] = f(t[#t]) end"):format(random(500), word())
  end
  return load(string.dump(load(table.concat(lines, "\n") .. " return t[#t]")))()
end)

for _, entry in ipairs(programs) do
  local sum = 0
  for _ = 1, scale do sum = (sum * 31 + entry[2]()) % 1000000007 end
  print(entry[1], sum)
end
