#include "protocol/wire/command_reader.hpp"

#include "protocol/wire/command_layout.hpp"

namespace gpud::core {
namespace {

/// Fills default-constructed values from a peer's words.
class WordReader {
 public:
  explicit WordReader(ConstBytes bytes) : rest_(bytes) {}

  template <class... Fields>
  void operator()(Fields&&... fields) {
    (take(fields), ...);
  }

  bool is_done() const { return rest_.size == 0; }

 private:
  void require_words(size_t count) const {
    if (rest_.size / sizeof(uint64_t) < count) fail(ErrorKind::protocol, "a command is cut short");
  }

  template <class T = uint64_t>
  T next() {
    require_words(1);
    const auto value = load_unaligned<T>(rest_.data);
    rest_ = {rest_.data + sizeof(uint64_t), rest_.size - sizeof(uint64_t)};
    return value;
  }

  /// A short message cannot claim a long list, since each item is at least a word.
  size_t next_length(size_t limit, const char* what) {
    const uint64_t length = next();
    if (length > limit) check_count(length, limit, what);
    require_words(static_cast<size_t>(length));
    return static_cast<size_t>(length);
  }

  template <class T>
  void take(T& value) {
    if constexpr (std::is_same_v<T, int64_t> || std::is_same_v<T, double>) {
      value = next<T>();
    } else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
      const uint64_t word = next();
      value = static_cast<T>(word);
      if (static_cast<uint64_t>(value) != word)
        fail(ErrorKind::protocol, "a command has ", word, " in a field that cannot hold it");
    } else {
      visit_fields(value, *this);
    }
  }

  void take(Dims& dims) {
    for (size_t left = next_length(max_rank, "dimensions"); left > 0; --left)
      dims.push_back(next<int64_t>());
  }

  void take(View& view) {
    (*this)(view.dtype, view.offset);
    for (size_t left = next_length(max_rank, "dimensions"); left > 0; --left) {
      view.shape.push_back(next<int64_t>());
      view.strides.push_back(next<int64_t>());
    }
  }

  template <class T>
  void take_number(TensorRef& tensor) {
    T value{};
    take(value);
    tensor = TensorRef::of(value);
  }

  void take(TensorRef& tensor) {
    TensorForm form{};
    take(form);
    switch (form) {
      case TensorForm::view:
        return (*this)(tensor.buffer, tensor.view);
      case TensorForm::boolean:
        return take_number<bool>(tensor);
      case TensorForm::integer:
        return take_number<int64_t>(tensor);
      case TensorForm::real:
        return take_number<double>(tensor);
    }
    fail(ErrorKind::protocol, "unknown kind of tensor ", static_cast<int>(form));
  }

  void take(std::optional<StatementId>& statement) {
    if (next_length(1, "outputs for one op") == 1) take(statement.emplace());
  }

  template <class Item>
  void take(LimitedList<Item>& list) {
    size_t left = next_length(list.limit, list.what);
    list.items.reserve(left);
    for (; left > 0; --left) take_last(list.items);
  }

  template <class Item>
  void take_last(std::vector<Item>& items) {
    take(items.emplace_back());
  }

  template <class... Alternatives>
  void take_last(std::vector<std::variant<Alternatives...>>& items) {
    using Items = std::vector<std::variant<Alternatives...>>;
    using Take = void (WordReader::*)(Items&);
    static constexpr std::array<Take, sizeof...(Alternatives)> takers{
        &WordReader::take_last_as<Alternatives, Items>...};
    const uint64_t number = next();
    if (number >= takers.size()) fail(ErrorKind::protocol, "unknown command or statement ", number);
    (this->*takers[static_cast<size_t>(number)])(items);
  }

  template <class Alternative, class Items>
  void take_last_as(Items& items) {
    take(std::get<Alternative>(items.emplace_back(std::in_place_type<Alternative>)));
  }

  ConstBytes rest_;
};

}  // namespace

std::vector<Command> read_commands(ConstBytes bytes) {
  std::vector<Command> commands;
  WordReader read(bytes);
  read(limited(commands, max_batch_commands, "commands"));
  if (!read.is_done()) fail(ErrorKind::protocol, "a batch has bytes after its last command");
  return commands;
}

void check_count(uint64_t count, size_t limit, const char* what) {
  if (count > limit) {
    fail(ErrorKind::protocol, "a message holds ", count, " ", what, "; the limit is ", limit);
  }
}

}  // namespace gpud::core
