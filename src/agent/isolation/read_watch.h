/* Tells which of some files a task read before it wrote them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* No more are watched, since the kernel limits how many each user can. */
#define READS_MAX_FILES 1024

enum first_use {
    USE_UNKNOWN, /* the file is not watched */
    USE_NONE,
    USE_READ,
    USE_WRITE,
};

/* A zeroed one watches nothing. */
struct reads {
    bool is_open;
    int fd;
    struct watched_file *files;
    size_t len;
};

/* Stops watching, for the next attempt. */
void reads_clear(struct reads *reads);

/* Follows a link, and watches only a regular file. Returns a number for reads_first_use(). */
size_t reads_watch(struct reads *reads, const char *path);

/* The same, but its first use is USE_READ once it has been opened only to read, and closed. Writes
 * do not count, and nor does reading through a descriptor that stays open. */
size_t reads_watch_closing(struct reads *reads, const char *path);

/* Takes in what has happened since the last call. */
void reads_update(struct reads *reads);

enum first_use reads_first_use(const struct reads *reads, size_t file);

void reads_free(struct reads *reads);
