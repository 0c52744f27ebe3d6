#include "agent/usage/oom.h"

#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>

#define SHELL_STATUS_KILLED (128 + SIGKILL)

struct oom_book {
    _Atomic int64_t explained; /* the kills up to this one are spoken for */
};

struct oom_book *oom_book_new(void)
{
    struct oom_book *book =
        mmap(NULL, sizeof(*book), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (book == MAP_FAILED)
        abort();
    return book;
}

void oom_book_free(struct oom_book *book)
{
    munmap(book, sizeof(*book));
}

static bool take_kill(struct oom_book *book, int64_t kills_before, int64_t kills_after)
{
    int64_t explained = atomic_load(&book->explained);
    while (MAX(explained, kills_before) < kills_after)
        if (atomic_compare_exchange_weak(&book->explained, &explained,
                                         MAX(explained, kills_before) + 1))
            return true;
    return false;
}

/* A task may fail in any way when one of its children is killed. But one that died of SIGKILL
 * itself is the likelier victim, even if another's failure has taken the kill. */
bool oom_claim(struct oom_book *book, const struct ending *ending, int64_t kills_before,
               int64_t kills_after)
{
    bool exited = ending->outcome == OUTCOME_EXITED;
    if (exited ? ending->code == 0 : ending->outcome != OUTCOME_SIGNALLED)
        return false;
    bool killed = ending->code == (exited ? SHELL_STATUS_KILLED : SIGKILL);
    return take_kill(book, kills_before, kills_after) || (killed && kills_after > kills_before);
}
