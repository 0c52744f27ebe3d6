#include "agent/isolation/read_watch.h"

#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"

/* Reading through mmap() causes no IN_ACCESS, and shows only when the file is closed. */
#define READING (IN_ACCESS | IN_CLOSE_NOWRITE)

struct watched_file {
    char *path;
    struct stat original;
    uint32_t events;
    int watch; /* -1 with FIRST_USE_NONE if a read that was ignored has used it up */
    enum first_use use;
};

static void free_files(struct read_watch *reads)
{
    for (size_t i = 0; i < reads->len; i++)
        free(reads->files[i].path);
    free(STEAL(reads->files));
    reads->len = 0;
}

/* The inotify descriptor stays open, because closing it takes longer than a small task does. */
void read_watch_clear(struct read_watch *reads)
{
    for (size_t i = 0; i < reads->len; i++)
        if (reads->files[i].use == FIRST_USE_NONE)
            inotify_rm_watch(reads->fd, reads->files[i].watch);
    free_files(reads);
}

static size_t watch_for(struct read_watch *reads, const char *path, uint32_t events)
{
    if (!reads->is_open) {
        reads->fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
        reads->is_open = reads->fd >= 0;
    }
    if (reads->len == 0)
        read_watch_update(reads);
    struct watched_file file = { .path = xstrdup(path),
                                 .events = events | IN_ONESHOT,
                                 .watch = -1 };
    if (reads->is_open && stat(path, &file.original) == 0 && S_ISREG(file.original.st_mode))
        file.watch = inotify_add_watch(reads->fd, path, file.events);
    file.use = file.watch < 0 ? FIRST_USE_UNKNOWN : FIRST_USE_NONE;
    PUSH(reads->files, reads->len, file);
    return reads->len - 1;
}

size_t read_watch_add(struct read_watch *reads, const char *path)
{
    return watch_for(reads, path, READING | IN_MODIFY);
}

size_t read_watch_add_close_only(struct read_watch *reads, const char *path)
{
    return watch_for(reads, path, IN_CLOSE_NOWRITE);
}

static void take_event(struct read_watch *reads, const struct inotify_event *event)
{
    for (size_t i = 0; i < reads->len; i++) {
        struct watched_file *file = &reads->files[i];
        bool is_lost = event->mask & IN_Q_OVERFLOW;
        if (file->use != FIRST_USE_NONE || (!is_lost && file->watch != event->wd))
            continue;
        if (is_lost || ((event->mask & READING) && reads->doubts_reads))
            file->use = FIRST_USE_UNKNOWN;
        else if (!(event->mask & READING))
            file->use = FIRST_USE_WRITE;
        else if (reads->ignores_reads)
            file->watch = -1;
        else
            file->use = FIRST_USE_READ;
    }
}

void read_watch_update(struct read_watch *reads)
{
    _Alignas(struct inotify_event) char events[4 * KIB];
    for (ssize_t got; reads->is_open && (got = read(reads->fd, events, sizeof(events))) > 0;) {
        for (const char *at = events; at < events + got;) {
            const struct inotify_event *event = (const struct inotify_event *)at;
            take_event(reads, event);
            at += sizeof(*event) + event->len;
        }
    }
}

static bool was_changed_in_place(const struct watched_file *file)
{
    struct stat now;
    return stat(file->path, &now) == 0 && now.st_ino == file->original.st_ino &&
           (now.st_size != file->original.st_size ||
            now.st_mtim.tv_sec != file->original.st_mtim.tv_sec ||
            now.st_mtim.tv_nsec != file->original.st_mtim.tv_nsec);
}

void read_watch_note_writes(struct read_watch *reads)
{
    for (size_t i = 0; i < reads->len; i++) {
        struct watched_file *file = &reads->files[i];
        if (file->use != FIRST_USE_NONE || !was_changed_in_place(file))
            continue;
        /* The event of any read before the change is in the queue by now. */
        read_watch_update(reads);
        if (file->use == FIRST_USE_NONE) {
            inotify_rm_watch(reads->fd, file->watch);
            file->use = FIRST_USE_WRITE;
        }
    }
}

void read_watch_ignore_reads(struct read_watch *reads, bool doubt)
{
    read_watch_update(reads);
    reads->ignores_reads = true;
    reads->doubts_reads |= doubt;
}

/* The file may have been written or replaced while it had no watch. */
static void watch_again(struct read_watch *reads, struct watched_file *file)
{
    struct stat now;
    if (stat(file->path, &now) < 0 || now.st_ino != file->original.st_ino ||
        ((file->events & IN_MODIFY) && was_changed_in_place(file))) {
        file->use = FIRST_USE_WRITE;
        return;
    }
    file->watch = inotify_add_watch(reads->fd, file->path, file->events);
    file->use = file->watch < 0 ? FIRST_USE_UNKNOWN : FIRST_USE_NONE;
}

void read_watch_heed_reads(struct read_watch *reads)
{
    read_watch_update(reads);
    reads->ignores_reads = reads->doubts_reads = false;
    for (size_t i = 0; i < reads->len; i++)
        if (reads->files[i].use == FIRST_USE_NONE && reads->files[i].watch < 0)
            watch_again(reads, &reads->files[i]);
}

enum first_use read_watch_first_use(const struct read_watch *reads, size_t file)
{
    return file < reads->len ? reads->files[file].use : FIRST_USE_UNKNOWN;
}

void read_watch_free(struct read_watch *reads)
{
    if (reads->is_open)
        close(reads->fd);
    free_files(reads);
}
