#include "agent/checkpoint/append_watch.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/sendfile.h>
#include <time.h>
#include <unistd.h>

#include "agent/checkpoint/appended_lines_check.h"
#include "agent/metrics/truncation.h"
#include "base/clock.h"
#include "base/fs.h"

/* Each watched file takes a descriptor for as long as the attempt runs. */
#define MAX_FILES 128

#define MAX_CLOCK_TICK_MS 11

/* At most this much of the old lines and of the new lines is compared. */
#define COMPARED_BYTES (256 * KIB)

#define READ_FLAGS (O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)

struct restored_text {
    int fd;
    char *mark;           /* see agent/metrics/truncation.h */
    struct stat restored; /* at the start of the attempt */
    off_t submitted;      /* the length of the prefix that comes from the submitted file */
    size_t watch;
    struct timespec accessed; /* its access time, if the task has not read it since */
    bool was_read;            /* before the reads began to be ignored */
};

static struct bytes read_range(int fd, off_t from, off_t to, struct buf *out)
{
    size_t len = (size_t)MIN(to - from, COMPARED_BYTES);
    ssize_t got = pread(fd, buf_reserve(out, len), len, from);
    buf_set_len(out, (size_t)MAX(got, 0));
    return (struct bytes){ buf_str(out), out->len };
}

static off_t measure_submitted(const char *original, struct bytes start, off_t size)
{
    AUTO_FD int fd = original ? open(original, READ_FLAGS) : -1;
    AUTO(buf_free) struct buf storage = { 0 };
    struct stat info;
    if (fd < 0 || fstat(fd, &info) < 0 || info.st_size > size)
        return 0;
    struct bytes text = read_range(fd, 0, info.st_size, &storage);
    return text.len <= start.len && memcmp(text.data, start.data, text.len) == 0 ? info.st_size : 0;
}

void append_watch_add(struct append_watch *appends, const char *path, const char *original)
{
    AUTO_FD int fd = appends->len < MAX_FILES ? open(path, READ_FLAGS | O_NOATIME) : -1;
    AUTO(buf_free) struct buf storage = { 0 };
    struct restored_text file = { 0 };
    if (fd < 0 || fstat(fd, &file.restored) < 0)
        return;

    /* A read in the same clock tick as the previous one would not change the access time. */
    if (appends->len == 0 && time(NULL) - file.restored.st_atim.tv_sec <= 1)
        clock_sleep_ms(MAX_CLOCK_TICK_MS);
    struct bytes start = read_range(fd, 0, file.restored.st_size, &storage);
    if (start.len == 0 || memchr(start.data, '\0', start.len))
        return;
    file.mark = truncation_mark(fd);
    if (!file.mark)
        return;
    file.submitted = measure_submitted(original, start, file.restored.st_size);
    file.watch = read_watch_add_close_only(&appends->reads, path);
    file.accessed = file.restored.st_atim;
    file.fd = fd_steal(&fd);
    PUSH(appends->files, appends->len, file);
}

/* Finds a watched file by inode, so it may have been renamed. Returns NULL if it is not watched. */
static const struct restored_text *find(const struct append_watch *appends, const char *path)
{
    struct stat info;
    if (!appends || appends->len == 0 || lstat(path, &info) < 0)
        return NULL;
    for (size_t i = 0; i < appends->len; i++) {
        const struct restored_text *file = &appends->files[i];
        if (info.st_ino == file->restored.st_ino && info.st_dev == file->restored.st_dev)
            return file;
    }
    return NULL;
}

int append_watch_open(const struct append_watch *appends, const char *path)
{
    const struct restored_text *file = find(appends, path);
    return file ? fcntl(file->fd, F_DUPFD_CLOEXEC, 0) : open(path, READ_FLAGS);
}

static bool was_appended_to(const struct restored_text *file, struct stat *now)
{
    return fstat(file->fd, now) == 0 && now->st_size > file->restored.st_size &&
           !truncation_has_happened(file->mark);
}

/* A read through a descriptor that is also open for writing shows only in the access time. */
static bool was_read(const struct append_watch *appends, const struct restored_text *file,
                     const struct stat *now)
{
    if (file->was_read || appends->reads.ignores_reads)
        return file->was_read;
    return read_watch_first_use(&appends->reads, file->watch) == FIRST_USE_READ ||
           now->st_atim.tv_sec != file->accessed.tv_sec ||
           now->st_atim.tv_nsec != file->accessed.tv_nsec;
}

void append_watch_ignore_reads(struct append_watch *appends)
{
    read_watch_update(&appends->reads);
    for (size_t i = 0; i < appends->len; i++) {
        struct stat now;
        struct restored_text *file = &appends->files[i];
        if (fstat(file->fd, &now) == 0)
            file->was_read = was_read(appends, file, &now);
    }
    read_watch_ignore_reads(&appends->reads, false);
}

void append_watch_heed_reads(struct append_watch *appends)
{
    read_watch_heed_reads(&appends->reads);
    for (size_t i = 0; i < appends->len; i++) {
        struct stat now;
        if (fstat(appends->files[i].fd, &now) == 0)
            appends->files[i].accessed = now.st_atim;
    }
}

struct halves {
    struct buf storage[2];
    struct bytes old;
    struct bytes added;
};

static void halves_free(struct halves *halves)
{
    buf_free(&halves->storage[0]);
    buf_free(&halves->storage[1]);
}
DEFINE_AUTO_STRUCT(struct halves, halves_free)

static void read_halves(const struct restored_text *file, off_t size, struct halves *halves)
{
    off_t middle = file->restored.st_size;
    halves->old = read_range(file->fd, file->submitted, middle, &halves->storage[0]);
    halves->added = read_range(file->fd, middle, size, &halves->storage[1]);
}

struct append_watch_finding append_watch_examine(struct append_watch *appends)
{
    struct append_watch_finding finding = { .appended = APPENDED_NONE };
    read_watch_update(&appends->reads);
    for (size_t i = 0; i < appends->len; i++) {
        struct stat now;
        const struct restored_text *file = &appends->files[i];
        if (!was_appended_to(file, &now))
            continue;
        AUTO(halves_free) struct halves halves = { 0 };
        read_halves(file, now.st_size, &halves);
        enum log_relation relation = appended_lines_relate(halves.old, halves.added);
        if (relation == LOG_CONTINUES)
            return (struct append_watch_finding){ .appended = APPENDED_NONE };
        if (finding.appended != APPENDED_REPEATS)
            finding.appended = relation == LOG_REPEATS ? APPENDED_REPEATS : APPENDED_UNCLEAR;
        finding.was_read = finding.was_read || was_read(appends, file, &now);
    }
    return finding;
}

static bool copy_range(int from_fd, off_t from, off_t to, int to_fd)
{
    while (from < to)
        if (sendfile(to_fd, from_fd, &from, (size_t)(to - from)) <= 0)
            return false;
    return true;
}

int append_watch_cut(const struct append_watch *appends, const char *path, const char *work_dir,
                     int *fd, int64_t *size, struct error *err)
{
    struct stat now;
    const struct restored_text *file = find(appends, path);
    if (!file || !was_appended_to(file, &now))
        return 0;
    AUTO(halves_free) struct halves halves = { 0 };
    read_halves(file, now.st_size, &halves);
    off_t kept = file->submitted + (off_t)appended_lines_header(halves.old, halves.added);

    AUTO_FREE char *name = xasprintf("%s/copy-XXXXXX", work_dir);
    AUTO_FD int copy = mkostemp(name, O_CLOEXEC);
    if (copy < 0 || unlink(name) < 0 || !copy_range(file->fd, 0, kept, copy) ||
        !copy_range(file->fd, file->restored.st_size, now.st_size, copy))
        return error_errno(err, errno, "copy %s", path);
    *size = kept + now.st_size - file->restored.st_size;
    *fd = fd_steal(&copy);
    return 0;
}

void append_watch_free(struct append_watch *appends)
{
    for (size_t i = 0; i < appends->len; i++) {
        truncation_unmark(appends->files[i].mark);
        close(appends->files[i].fd);
    }
    free(appends->files);
    read_watch_free(&appends->reads);
    *appends = (struct append_watch){ 0 };
}
