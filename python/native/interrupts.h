// Lets Ctrl-C end a launch.
#ifndef TDKIT_PYTHON_NATIVE_INTERRUPTS_H
#define TDKIT_PYTHON_NATIVE_INTERRUPTS_H

#include <stdbool.h>

// A device's `should_stop`. It runs Python's signal handlers, and is true if one raised an
// exception, which is left set. A handler that only takes note lets the launch go on.
bool interrupts_should_stop(void *user);

#endif  // TDKIT_PYTHON_NATIVE_INTERRUPTS_H
