#include "platform/agent_binary.h"

#include <errno.h>

#include "agent_path.h"
#include "base/fs.h"

__asm__(".pushsection .rodata\n"
        "agent_image_start: .incbin \"" AGENT_PATH "\"\n"
        "agent_image_end:\n"
        ".popsection\n");

extern const char agent_image_start[] __attribute__((visibility("hidden")));
extern const char agent_image_end[] __attribute__((visibility("hidden")));

struct bytes image_bytes(void)
{
    return (struct bytes){ agent_image_start, (size_t)agent_image_end - (size_t)agent_image_start };
}

int image_open(int *out, struct error *err)
{
    int fd = fd_from_memory("drover-agent", image_bytes().data, image_bytes().len);
    if (fd < 0)
        return error_errno(err, errno, "unpack the agent");
    *out = fd;
    return 0;
}
