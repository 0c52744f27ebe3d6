#include "platform/embedded_agent.h"

#include <errno.h>

#include "agent_path.h"
#include "base/fs.h"

__asm__(".pushsection .rodata\n"
        "agent_binary_start: .incbin \"" AGENT_PATH "\"\n"
        "agent_binary_end:\n"
        ".popsection\n");

extern const char agent_binary_start[] __attribute__((visibility("hidden")));
extern const char agent_binary_end[] __attribute__((visibility("hidden")));

struct bytes agent_binary_bytes(void)
{
    return (struct bytes){ agent_binary_start,
                           (size_t)agent_binary_end - (size_t)agent_binary_start };
}

int agent_binary_open(int *out, struct error *err)
{
    int fd = fd_from_memory("drover-agent", agent_binary_bytes().data, agent_binary_bytes().len);
    if (fd < 0)
        return error_errno(err, errno, "unpack the agent");
    *out = fd;
    return 0;
}
