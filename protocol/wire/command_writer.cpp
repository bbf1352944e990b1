#include "protocol/wire/command_writer.hpp"

#include "protocol/wire/command_layout.hpp"

namespace gpud::core {

/// Writes one command into the spare room. It is part of the list only after finish().
class CommandWriter::Appender {
 public:
  explicit Appender(CommandWriter& list)
      : list_(list),
        next_(list.words_.data() + list.used_),
        end_(list.words_.data() + list.words_.size()) {}

  template <class... Fields>
  void operator()(const Fields&... fields) {
    (put(fields), ...);
  }

  void finish() {
    list_.used_ = static_cast<size_t>(next_ - list_.words_.data());
    ++list_.words_[0];
  }

 private:
  void put_word(uint64_t word) {
    if (next_ == end_) grow();
    *next_++ = word;
  }

  [[gnu::noinline]] void grow() {
    const size_t full = list_.words_.size();
    list_.words_.resize(2 * full + 64);
    next_ = list_.words_.data() + full;
    end_ = list_.words_.data() + list_.words_.size();
  }

  template <class T>
  void put(const T& value) {
    if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
      put_word(static_cast<uint64_t>(value));
    } else {
      visit_fields(const_cast<T&>(value), *this);  // the layout serves the reader too
    }
  }

  void put(double value) { put_word(load_unaligned<uint64_t>(&value)); }

  void put(const Dims& dims) {
    put(dims.size());
    for (const int64_t value : dims) put(value);
  }

  void put(const View& view) {
    (*this)(view.dtype, view.offset, view.rank());
    for (size_t axis = 0; axis < view.rank(); ++axis) (*this)(view.shape[axis], view.strides[axis]);
  }

  void put(const TensorRef& tensor) {
    if (!tensor.scalar) {
      (*this)(TensorForm::view, tensor.buffer, tensor.view);
      return;
    }
    put(static_cast<size_t>(TensorForm::boolean) + tensor.scalar->index());
    std::visit(*this, *tensor.scalar);
  }

  void put(const std::optional<StatementId>& statement) {
    put(statement.has_value());
    if (statement) put(*statement);
  }

  template <class Item>
  void put(const LimitedList<Item>& list) {
    put(list.items.size());
    for (const Item& item : list.items) put(item);
  }

  template <class... Alternatives>
  void put(const std::variant<Alternatives...>& choice) {
    put(choice.index());
    std::visit(*this, choice);
  }

  CommandWriter& list_;
  uint64_t* next_;
  uint64_t* end_;
};

void CommandWriter::add(const Command& command) {
  Appender append(*this);
  append(command);
  append.finish();
}

void CommandWriter::add(const Apply& apply) {
  constexpr size_t number = 3;
  static_assert(std::is_same_v<std::variant_alternative_t<number, Command>, Apply>);
  Appender append(*this);
  append(number, apply);
  append.finish();
}

}  // namespace gpud::core
