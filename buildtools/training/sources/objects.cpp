// The kinds of code that C++ programs are made of: templates, virtual calls, destructors and exceptions.
#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <sstream>
#include <stdexcept>
#include <unordered_map>
#include <vector>

struct Refused : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Task {
  virtual ~Task() = default;
  virtual std::string describe() const = 0;
  std::vector<std::shared_ptr<Task>> inputs;
};

template <class Key, class Result> class Rule : public Task {
public:
  Rule(Key key, std::function<Result(const Key &)> action) : key(std::move(key)), action(std::move(action)) {}

  std::string describe() const override {
    std::ostringstream text;
    try {
      text << key << " -> " << action(key);
    } catch (const Refused &refusal) {
      text << refusal.what();
    }
    for (const auto &input : inputs) text << " (" + input->describe() + ")";
    return text.str();
  }

private:
  Key key;
  std::function<Result(const Key &)> action;
};

template <class Key, class Result> std::vector<std::string> plan(const std::vector<std::pair<Key, Key>> &edges, Result usual) {
  std::unordered_map<Key, std::shared_ptr<Task>> tasks;
  std::map<Key, std::vector<Result>> results;
  auto task = [&](const Key &key) {
    auto &found = tasks[key];
    if (!found)
      found = std::make_shared<Rule<Key, Result>>(key, [&results, usual](const Key &key) {
        if (results[key].size() > 9) throw Refused("wanted too often");
        return results.at(key).emplace_back(usual);
      });
    return found;
  };
  for (const auto &[from, to] : edges) task(to)->inputs.push_back(task(from));
  std::vector<std::pair<Key, std::string>> lines;
  for (const auto &[key, found] : tasks) lines.emplace_back(key, found->describe());
  std::sort(lines.begin(), lines.end());
  std::vector<std::string> report(lines.size());
  std::transform(lines.begin(), lines.end(), report.rbegin(), [](auto &line) { return std::move(line.second); });
  return report;
}

template std::vector<std::string> plan(const std::vector<std::pair<std::string, std::string>> &, double);
template std::vector<std::string> plan(const std::vector<std::pair<int, int>> &, std::string);
