// The failures that the driver reports. Any other exception is the platform's.
#pragma once

#include <stdexcept>

namespace demo_host {

// A bad file, option or input.
struct InputError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The accelerator reported a fault, did not finish, or gave wrong results.
struct HardwareError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Values were too large or too small for fixed point, so the results are wrong. The accelerator
// itself is sound, and can take another input.
struct RangeError : HardwareError {
  using HardwareError::HardwareError;
};

}  // namespace demo_host
