/* The agent's executable, which is embedded in this program. */
#pragma once

#include "base/error.h"
#include "wire/binary_codec.h"

struct bytes agent_binary_bytes(void);

/* Gives the descriptor of a copy in memory, which can be executed even if every writable folder is
 * mounted noexec. The caller closes it. */
MUST_CHECK int agent_binary_open(int *out, struct error *err);
