#include <map>

#include "core/words.h"
#include "script/script.h"

namespace ndb {
namespace {

constexpr int kDeepestList = 4;

using Kind = Statement::Kind;

// "float32[?,3]"
Type parse_pattern(std::string_view word) {
  std::string fixed(word);
  std::ranges::replace(fixed, '?', '1');
  Type type = parse_type(fixed);
  std::string_view lengths = word.substr(word.find('[') + 1);
  lengths.remove_suffix(1);
  int axis = 0;
  for_each_piece(lengths, ',', [&](std::string_view length) {
    type.shape[axis++] = length == "?" ? kFree : number_in<int64_t>(length);
  });
  return type;
}

Term literal(int32_t kind, int64_t integer = 0) {
  Term term;
  term.literal.kind = kind;
  term.literal.dtype = NDB_NO_DTYPE;
  term.literal.integer = integer;
  return term;
}

std::optional<Term> parse_literal(std::string_view word) {
  if (word == "None" || word.empty()) return literal(NDB_VALUE_NONE);
  if (word == "...") return literal(NDB_VALUE_ELLIPSIS);
  if (word == "True" || word == "False") return literal(NDB_VALUE_BOOL, word == "True" ? 1 : 0);
  if (const auto dtype = dtype_named(word)) return literal(NDB_VALUE_SIGNED, index_of(*dtype));
  if (const auto number = parse_number<int64_t>(word)) return literal(NDB_VALUE_SIGNED, *number);
  if (const auto number = parse_number<uint64_t>(word))
    return literal(NDB_VALUE_UNSIGNED, static_cast<int64_t>(*number));
  const auto number = parse_number<double>(word);
  if (!number) return std::nullopt;
  const bool is_whole = word.find_first_not_of("-0123456789") == word.npos;
  Term term = literal(is_whole ? NDB_VALUE_HUGE : NDB_VALUE_REAL);
  term.literal.real = *number;
  return term;
}

class Parser {
 public:
  explicit Parser(std::string_view text) : text_(text) {}

  void read(const Words& words) {
    const std::string_view keyword = words[0];
    if (!std::exchange(has_started_, true)) {
      require(keyword == "script" && words.size() == 1, "this is not a script");
    } else if (depth_ > 0 || keyword == "function") {
      read_function(words);
    } else if (const auto equals = std::ranges::find(words, "="); equals != words.end()) {
      read_statement({words.begin(), equals}, {equals + 1, words.end()});
    } else if ((keyword == "input" || keyword == "constant") && words.size() == 3) {
      const Type type = keyword == "input" ? parse_pattern(words[2]) : parse_type(words[2]);
      (keyword == "input" ? script_.inputs : script_.constants)
          .push_back({define(words[1], false), type, plain_name(words[1])});
    } else if (keyword == "parameter" && words.size() == 2) {
      script_.parameters.push_back(define(words[1], true));
    } else if (keyword == "scalar" && words.size() == 4) {
      const DType dtype = parse_dtype(words[2]);
      script_.scalars.emplace_back(define(words[1], false),
                                   build::cast(parse_scalar(dtype, words[3]), dtype));
    } else if (keyword == "guard" && words.size() == 3) {
      Statement guard{.kind = Kind::guard, .reason = reason_in(words[2])};
      guard.arguments.push_back(number_term(words[1]));
      add(std::move(guard));
    } else if (keyword == "output" && words.size() == 3) {
      script_.outputs.push_back({array_term(words[1]).slot, parse_pattern(words[2]), ""});
    } else {
      fail(NDB_INVALID_VALUE, "cannot read a line that starts with ", quoted(keyword));
    }
  }

  Script finish() {
    require(has_started_ && depth_ == 0, "the script is cut short");
    for (const Script::Port& output : script_.outputs)
      script_.last_reads[output.slot] = script_.statements.size();
    return std::move(script_);
  }

 private:
  // A function's own lines are parsed when it is called.
  void read_function(const Words& words) {
    if (words[0] == "function") {
      require(words.size() == 2 && ++depth_ <= kDeepestFunction, "a function has one name, and ",
              "lies within at most ", kDeepestFunction - 1, " others");
      if (depth_ > 1) return;
      function_name_ = words[1];
      function_start_ = words[1].data() + words[1].size() - text_.data();
    } else if (words[0] == "end" && --depth_ == 0) {
      const size_t end = words[0].data() - text_.data();
      require(
          functions_.emplace(function_name_, text_.substr(0, end).substr(function_start_)).second,
          quoted(function_name_), " is defined twice");
    }
  }

  static std::string reason_in(std::string_view word) {
    constexpr size_t kPiece = 80;  // as much as `quoted` keeps
    const std::string text = unescaped(word);
    std::string safe;
    for (size_t at = 0; at < std::min(text.size(), 8 * kPiece); at += kPiece) {
      const std::string piece = quoted(text.substr(at, kPiece));
      safe += piece.substr(1, piece.size() - 2);
    }
    return safe;
  }

  int define(std::string_view name, bool is_number) {
    require(is_number_.size() < kMostValues, "a program has at most ", kMostValues, " values");
    require(!parse_literal(name) && name.find_first_of("[](),:'") == name.npos, quoted(name),
            " cannot be a name");
    const int slot = static_cast<int>(is_number_.size());
    require(slots_.emplace(name, slot).second, quoted(name), " is defined twice");
    is_number_.push_back(is_number);
    script_.last_reads.push_back(0);
    return slot;
  }

  Term named(std::string_view name) {
    const auto found = slots_.find(name);
    require(found != slots_.end(), quoted(name), " is not defined");
    reads_.push_back(found->second);
    Term term = literal(NDB_VALUE_NONE);
    term.kind = Term::Kind::name;
    term.slot = found->second;
    return term;
  }

  Term array_term(std::string_view word) {
    Term term = named(word);
    require(!is_number_[term.slot], quoted(word), " is not an array");
    return term;
  }

  Term number_term(std::string_view word) {
    if (std::optional<Term> term = parse_literal(word)) return std::move(*term);
    Term term = named(word);
    require(is_number_[term.slot], quoted(word), " is not a number");
    return term;
  }

  // The pieces between the commas that no brackets enclose.
  Term list_term(std::string_view text, int depth) {
    require(depth < kDeepestList, "lists are nested too deeply");
    Term list{Term::Kind::list};
    size_t start = 0;
    for (size_t at = 0, open = 0; at <= text.size() && !text.empty(); ++at) {
      if (at == text.size() || (text[at] == ',' && open == 0)) {
        list.items.push_back(term(text.substr(start, at - start), depth + 1));
        start = at + 1;
      } else {
        open += text[at] == '[' ? 1 : text[at] == ']' ? -1 : 0;
      }
    }
    return list;
  }

  // float32(0.5), plain(v1) or list(v1).
  Term marked_term(std::string_view mark, std::string_view word) {
    if (mark == "plain" || mark == "list") {
      Term array = array_term(word);
      array.literal.flags = mark == "plain" ? NDB_IS_PLAIN_NUMBER : NDB_IS_LITERAL;
      return array;
    }
    Term number = number_term(word);
    number.literal.dtype = index_of(parse_dtype(mark));
    return number;
  }

  Term term(std::string_view word, int depth = 0) {
    if (word.starts_with('[') && word.ends_with(']'))
      return list_term(word.substr(1, word.size() - 2), depth);
    if (word.starts_with('\''))
      return {.kind = Term::Kind::text, .text = unescaped(word.substr(1))};
    if (const auto function = functions_.find(word); function != functions_.end()) {
      text_bytes_ += function->second.size();
      require(text_bytes_ <= 16 * text_.size(), "the functions are named too often");
      return {.kind = Term::Kind::text, .text = std::string(function->second)};
    }
    if (std::ranges::count(word, ':') == 2) {
      Term slice{Term::Kind::slice};
      while (slice.items.size() < 3) slice.items.push_back(number_term(take_until(word, ':')));
      return slice;
    }
    if (word.ends_with(')')) {
      word.remove_suffix(1);
      const std::string_view mark = take_until(word, '(');
      return marked_term(mark, word);
    }
    std::optional<Term> plain = parse_literal(word);
    return plain ? std::move(*plain) : named(word);
  }

  // FUNCTION PARAMETER=TERM... [narrow] ['REASON]
  Statement call(std::span<const std::string_view> words) {
    require(!words.empty(), "a call names no function");
    Statement made{.kind = Kind::call, .function = &functions::function_named(words[0])};
    const std::vector<ndb_parameter>& parameters = made.function->parameters;
    made.arguments.resize(parameters.size(), literal(NDB_VALUE_DEFAULT));
    for (std::string_view word : words.subspan(1)) {
      if (word.starts_with('\'')) {
        made.reason = reason_in(word.substr(1));
        continue;
      }
      if (word == "narrow") {
        made.narrows = true;
        continue;
      }
      const std::string_view name = take_until(word, '=');
      const auto found = std::ranges::find(parameters, name, &ndb_parameter::name);
      require(found != parameters.end(), words[0], " has no parameter ", quoted(name));
      made.arguments[found - parameters.begin()] = term(word);
    }
    return made;
  }

  // OP OPERAND... ATTRIBUTE...
  Statement op(Kind kind, std::span<const std::string_view> words) {
    Statement made{.kind = kind, .op = &op_named(words[0])};
    for (std::string_view word : words.subspan(1)) {
      if (word.find('=') == word.npos) {
        made.arguments.push_back(kind == Kind::number ? number_term(word) : term(word));
        continue;
      }
      const std::string_view name = take_until(word, '=');
      Term& values = made.attributes.emplace_back(name, Term{Term::Kind::list}).second;
      for_each_piece(word, ',', [&](auto piece) { values.items.push_back(number_term(piece)); });
    }
    return made;
  }

  // length ARRAY AXIS, element ARRAY POSITION, or an elementwise op on numbers
  Statement number(std::span<const std::string_view> words) {
    if (words[0] != "length" && words[0] != "element") {
      Statement made = op(Kind::number, words);
      require(made.op->elementwise, made.op->name, " does not give a number");
      return made;
    }
    require(words.size() == 3, words[0], " takes an array and an integer");
    Statement made{words[0] == "length" ? Kind::length : Kind::element};
    made.arguments = {array_term(words[1]), number_term(words[2])};
    return made;
  }

  void read_statement(std::span<const std::string_view> left,
                      std::span<const std::string_view> right) {
    require(!right.empty() && !left.empty() && (left.size() == 1 || left.size() % 2 == 0),
            "each result needs a name, and an array a type");
    Statement made = left.size() == 1     ? number(right)
                     : right[0] == "call" ? call(right.subspan(1))
                                          : op(Kind::op, right);
    for (size_t at = 0; at < left.size(); at += 2) {
      made.results.push_back(define(left[at], left.size() == 1));
      if (left.size() > 1) made.types.push_back(parse_pattern(left[at + 1]));
    }
    add(std::move(made));
  }

  void add(Statement statement) {
    statement.reads = std::exchange(reads_, {});
    for (const int slot : statement.reads) script_.last_reads[slot] = script_.statements.size();
    script_.statements.push_back(std::move(statement));
  }

  std::string_view text_;
  Script script_;
  bool has_started_ = false;
  std::unordered_map<std::string_view, int> slots_;
  std::vector<bool> is_number_;
  std::vector<int> reads_;  // by the line that is being read
  std::map<std::string_view, std::string_view> functions_;
  size_t text_bytes_ = 0;
  int depth_ = 0;
  std::string_view function_name_;
  size_t function_start_ = 0;
};

}  // namespace

bool fits(const Dims& shape, const Dims& pattern) {
  return std::ranges::equal(shape, pattern, [](int64_t length, int64_t wanted) {
    return wanted == kFree || length == wanted;
  });
}

std::string shown(const Dims& pattern) {
  std::string text = to_text(pattern);
  for (size_t at = 0; (at = text.find("-1", at)) != text.npos;) text.replace(at, 2, "any");
  return text;
}

bool is_script(std::string_view text) { return text.starts_with("script\n"); }

Script parse_script(std::string_view text, std::string_view source) {
  Parser parser(text);
  read_lines(text, source, [&](const Words& words) { parser.read(words); });
  return parser.finish();
}

}  // namespace ndb
