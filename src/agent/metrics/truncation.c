#include "agent/metrics/truncation.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/fs.h"

static const char MARK[] = "\0not truncated";

/* Lets the kernel do the copy, because touching the page while the file is empty would raise
 * SIGBUS. */
static bool copy_mark(char *to, const char *from)
{
    AUTO_FD int copy = fd_from_memory("mark", from, sizeof(MARK));
    return copy >= 0 && read(copy, to, sizeof(MARK)) == sizeof(MARK);
}

char *truncation_mark(int fd)
{
    char *page = mmap(NULL, sizeof(MARK), PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0);
    if (page == MAP_FAILED)
        return NULL;
    if (copy_mark(page, MARK))
        return page;
    truncation_unmark(page);
    return NULL;
}

bool truncation_has_happened(const char *mark)
{
    char seen[sizeof(MARK)];
    return !copy_mark(seen, mark) || memcmp(seen, MARK, sizeof(MARK)) != 0;
}

void truncation_unmark(char *mark)
{
    munmap(mark, sizeof(MARK));
}
