/* Tells which of some files a task read before it wrote them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* No more are watched, since the kernel limits how many each user can. */
#define READ_WATCH_MAX_FILES 1024

enum first_use {
    USE_UNKNOWN, /* the file is not watched */
    USE_NONE,
    USE_READ,
    USE_WRITE,
};

/* A zeroed one watches nothing. */
struct read_watch {
    bool is_open;
    int fd;
    struct watched_file *files;
    size_t len;
};

/* Stops watching, for the next attempt. */
void read_watch_clear(struct read_watch *reads);

/* Follows a link, and watches only a regular file. Returns a number for read_watch_first_use(). */
size_t read_watch_watch(struct read_watch *reads, const char *path);

/* The same, but its first use is USE_READ once it has been opened only to read, and closed. Writes
 * do not count, and nor does reading through a descriptor that stays open. */
size_t read_watch_watch_closing(struct read_watch *reads, const char *path);

/* Takes in what has happened since the last call. */
void read_watch_update(struct read_watch *reads);

enum first_use read_watch_first_use(const struct read_watch *reads, size_t file);

void read_watch_free(struct read_watch *reads);
