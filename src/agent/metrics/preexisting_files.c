#include "agent/metrics/preexisting_files.h"

#include <fcntl.h>
#include <sys/vfs.h>

#include "agent/metrics/truncation.h"
#include "base/alloc.h"
#include "base/fs.h"

#define MAX_FILES 128

/* File system types, as statfs() reports them. musl comes without the kernel's headers. */
#define TYPE_NFS 0x6969U
#define TYPE_FUSE 0x65735546U
#define TYPE_CIFS 0xff534d42U
#define TYPE_SMB2 0xfe534d42U

struct old_file {
    dev_t device;
    ino_t inode;
    char *mark;
    size_t watch;
};

/* On network file systems a deleted file stays visible while it is open, which would keep a
 * script from removing its folder. */
static bool keeps_open_files(const char *path)
{
    struct statfs system;
    if (statfs(path, &system) < 0)
        return true;
    unsigned type = (unsigned)system.f_type;
    return type == TYPE_NFS || type == TYPE_FUSE || type == TYPE_CIFS || type == TYPE_SMB2;
}

void preexisting_files_watch(struct preexisting_files *old, struct read_watch *reads,
                             const char *path)
{
    if (old->len == MAX_FILES || keeps_open_files(path))
        return;
    AUTO_FD int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    struct stat info;
    if (fd < 0 || fstat(fd, &info) < 0 || !S_ISREG(info.st_mode) || info.st_size == 0)
        return;
    struct old_file file = { info.st_dev, info.st_ino, .mark = truncation_mark(fd) };
    if (!file.mark)
        return;
    old->reads = reads;
    file.watch = read_watch_add(reads, path);
    PUSH(old->files, old->len, file);
}

bool preexisting_files_was_rewritten(const struct preexisting_files *old, const struct stat *info)
{
    for (size_t i = 0; old && i < old->len; i++) {
        const struct old_file *file = &old->files[i];
        if (file->device != info->st_dev || file->inode != info->st_ino)
            continue;
        read_watch_update(old->reads);
        return read_watch_first_use(old->reads, file->watch) != FIRST_USE_READ &&
               truncation_has_happened(file->mark);
    }
    return false;
}

void preexisting_files_free(struct preexisting_files *old)
{
    for (size_t i = 0; i < old->len; i++)
        truncation_unmark(old->files[i].mark);
    free(old->files);
    *old = (struct preexisting_files){ 0 };
}
