// The driver behind C functions, for the Python module, which builds this file on first need.
//
// Each function gives an Outcome. After a failure, the text of its reply is the message.
// A reply lasts until the thread's next call.
#include <functional>

#include "driver/model.hpp"
#include "driver/self_test.hpp"

using namespace demo_host;

extern "C" {

// Tensors of one `part` belong together: they are one sequence's, or one batch's.
struct NamedTensor {
  const char* name;
  const std::uint64_t* shape;
  const float* values;
  std::uint64_t axes, part;
};

struct Reply {
  const char* text;
  const NamedTensor* tensors;
  // Bytes of the text, and tensors.
  std::uint64_t length, count;
  // A handle, or the function's own number.
  std::uint64_t number;
};

// One call of a Board's method, with its arguments in order. The callee sets `served` if it worked.
struct BoardCall {
  const char* method;
  void* data;
  std::uint64_t arguments[5], result, served;
};

using ServeBoard = void (*)(BoardCall*);

}  // extern "C"

namespace {

enum Outcome { kSuccess, kHardwareError, kInputError, kPlatformError, kRangeError, kBoardFailed };

// The caller knows why.
struct BoardFailed {};

class CallersBoard : public Board {
 public:
  explicit CallersBoard(ServeBoard serve) : serve_(serve) {}

  std::uint32_t read_register(std::uint32_t offset) override {
    return call({"read_register", nullptr, {offset}, 0, 0});
  }

  void write_register(std::uint32_t offset, std::uint32_t value) override {
    call({"write_register", nullptr, {offset, value}, 0, 0});
  }

  std::uint64_t allocate(std::size_t buffer, std::uint64_t bytes) override {
    return call({"allocate", nullptr, {buffer, bytes}, 0, 0});
  }

  void write(std::size_t buffer, std::uint64_t offset, const void* from,
             std::size_t bytes) override {
    call({"write", const_cast<void*>(from), {buffer, offset, bytes}, 0, 0});
  }

  void read(std::size_t buffer, const Pieces& pieces, void* to) override {
    call({"read", to, {buffer, pieces.offset, pieces.bytes, pieces.stride, pieces.count}, 0, 0});
  }

 private:
  std::uint64_t call(BoardCall request) {
    serve_(&request);
    if (!request.served) throw BoardFailed{};
    return request.result;
  }

  ServeBoard serve_;
};

// An object of any type, which host_free() destroys.
using Handle = std::shared_ptr<void>;

template <typename T>
T& as(Handle* handle) {
  return *static_cast<T*>(handle->get());
}

// Holds what a Reply points to.
struct Answer {
  std::string text;
  std::vector<Tensors> parts;
  std::uint64_t number = 0;

  template <typename T, typename... Arguments>
  void make(Arguments&&... arguments) {
    const Handle object = std::make_shared<T>(std::forward<Arguments>(arguments)...);
    number = reinterpret_cast<std::uintptr_t>(new Handle(object));
  }

  void add(const Description& model, const Result& result) {
    parts.push_back(to_tensors(model, result));
    if (!model.has("labels")) return;
    Tensor& pairs = parts.back()["predictions"] = {{result.predictions.size(), 2}, {}};
    for (const auto& [label, score] : result.predictions) {
      pairs.values.insert(pairs.values.end(), {float(label), float(score)});
    }
  }

  Reply reply() {
    for (std::size_t part = 0; part < parts.size(); ++part) {
      for (const auto& [name, tensor] : parts[part]) {
        shapes_.emplace_back(tensor.shape.begin(), tensor.shape.end());
        const auto& shape = shapes_.back();
        views_.push_back({name.c_str(), shape.data(), tensor.values.data(), shape.size(), part});
      }
    }
    return {text.data(), views_.data(), text.size(), views_.size(), number};
  }

 private:
  std::vector<std::vector<std::uint64_t>> shapes_;
  std::vector<NamedTensor> views_;
};

int attempt(Reply* reply, const std::function<void(Answer&)>& action) {
  Answer answer;
  Outcome outcome = kSuccess;
  const auto fail = [&](Outcome kind, const std::exception& error) {
    outcome = kind;
    answer.text = error.what();
  };
  try {
    action(answer);
  } catch (const BoardFailed&) {
    outcome = kBoardFailed;
  } catch (const RangeError& error) {
    fail(kRangeError, error);
  } catch (const HardwareError& error) {
    fail(kHardwareError, error);
  } catch (const InputError& error) {
    fail(kInputError, error);
  } catch (const std::exception& error) {
    fail(kPlatformError, error);
  }
  static thread_local Answer latest;
  latest = std::move(answer);
  *reply = latest.reply();
  return outcome;
}

std::vector<Tensors> parts_of(const NamedTensor* tensors, std::uint64_t count) {
  std::vector<Tensors> parts;
  for (const NamedTensor* each = tensors; each != tensors + count; ++each) {
    if (each->part >= parts.size()) parts.resize(each->part + 1);
    const Shape shape(each->shape, each->shape + each->axes);
    parts[each->part][each->name] = {shape, {each->values, each->values + element_count(shape)}};
  }
  return parts;
}

using Batch = std::vector<Sequence>;

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

void host_free(Handle* handle) { delete handle; }

int host_board(Reply* reply, ServeBoard serve) {
  return attempt(reply, [&](Answer& answer) { answer.make<CallersBoard>(serve); });
}

int host_device(Reply* reply, Handle* board, const char* vectors, double timeout) {
  return attempt(reply, [&](Answer& answer) {
    answer.make<Device>(as<CallersBoard>(board), vectors, timeout);
  });
}

int host_cycles(Reply* reply, Handle* device) {
  return attempt(reply, [&](Answer& answer) { answer.number = as<Device>(device).cycles(); });
}

int host_self_test(Reply* reply, Handle* device) {
  return attempt(reply,
                 [&](Answer& answer) { answer.number = SelfTest(as<Device>(device)).run(); });
}

int host_description(Reply* reply, const char* vectors) {
  return attempt(reply, [&](Answer& answer) { answer.make<Description>(vectors); });
}

// The number says whether there is such an entry, and the text is its bytes.
int host_entry(Reply* reply, Handle* description, const char* name) {
  return attempt(reply, [&](Answer& answer) {
    const Description& model = as<Description>(description);
    answer.number = model.has(name);
    if (!model.has(name)) return;
    const auto bytes = model.slice<char>(name, 0, model.count<char>(name));
    answer.text.assign(bytes.begin(), bytes.end());
  });
}

// The sequences of all the parts, in order. `prompted` has a flag for each part.
int host_batch(Reply* reply, Handle* description, const NamedTensor* tensors, std::uint64_t count,
               const char* prompted) {
  return attempt(reply, [&](Answer& answer) {
    Batch batch;
    for (Tensors& part : parts_of(tensors, count)) {
      for (Sequence& sequence : from_tensors(as<Description>(description), std::move(part))) {
        sequence.prompted = *prompted;
        batch.push_back(std::move(sequence));
      }
      ++prompted;
    }
    answer.make<Batch>(std::move(batch));
  });
}

int host_batch_size(Reply* reply, Handle* batch) {
  return attempt(reply, [&](Answer& answer) { answer.number = as<Batch>(batch).size(); });
}

int host_model(Reply* reply, Handle* device, Handle* description) {
  return attempt(reply, [&](Answer& answer) {
    answer.make<Model>(as<Device>(device), as<Description>(description));
  });
}

// Gives a part for each sequence.
int host_run(Reply* reply, Handle* model, Handle* description, Handle* batch) {
  return attempt(reply, [&](Answer& answer) {
    for (const Result& result : as<Model>(model).run(as<Batch>(batch))) {
      answer.add(as<Description>(description), result);
    }
  });
}

int host_require_greedy(Reply* reply, Handle* description) {
  return attempt(reply, [&](Answer&) { require_greedy(as<Description>(description)); });
}

int host_begin(Reply* reply, Handle* model, Handle* batch, std::uint64_t prompt,
               std::uint64_t new_tokens) {
  return attempt(reply, [&](Answer& answer) {
    answer.make<Generation>(as<Model>(model).begin(as<Batch>(batch).at(prompt), new_tokens));
  });
}

int host_next_scores(Reply* reply, Handle* generation) {
  return attempt(reply, [&](Answer& answer) {
    const std::vector<float> scores = as<Generation>(generation).next_scores();
    answer.parts.emplace_back()["scores"] = {{scores.size()}, scores};
  });
}

// The number says whether the generation is done.
int host_accept(Reply* reply, Handle* generation, std::int64_t token) {
  return attempt(reply, [&](Answer& answer) {
    as<Generation>(generation).accept(token);
    answer.number = as<Generation>(generation).done();
  });
}

int host_generated(Reply* reply, Handle* generation, Handle* description) {
  return attempt(reply, [&](Answer& answer) {
    answer.add(as<Description>(description), as<Generation>(generation).result());
  });
}

// Takes a part for each sequence, and gives one for the batch.
int host_stack(Reply* reply, Handle* description, const NamedTensor* tensors, std::uint64_t count) {
  return attempt(reply, [&](Answer& answer) {
    answer.parts.push_back(stack(as<Description>(description), parts_of(tensors, count)));
  });
}

}  // extern "C"
#pragma GCC visibility pop
