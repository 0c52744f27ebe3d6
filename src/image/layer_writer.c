#include "image/layer_writer.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#define ZLIB_CONST
#include <zlib.h>

#include "base/fs.h"
#include "base/text.h"
#include "image/tar_header_writer.h"

#define BLOCK_BYTES ((size_t)(256 * KIB))

/* The fastest level is three times as fast as the default, for a tenth more bytes. */
#define GZIP_LEVEL 1
#define GZIP_WINDOW (16 + MAX_WBITS)
#define GZIP_MEMORY_LEVEL 8

struct layer_writer {
    const struct layer_source *source;
    struct buf framing; /* headers and padding that are yet to be written */
    struct sha256 archive_hash;
    struct sha256 gzip_hash;
    z_stream gzip;
    int fd; /* -1 when only the diff_id is computed */
    struct layer_progress progress;
    int64_t done_bytes;
    int64_t total_bytes;
    size_t longest_secret;
    unsigned char output[BLOCK_BYTES];
};

static int compress_into_file(struct layer_writer *writer, const void *data, size_t len, int flush,
                              struct error *err)
{
    z_stream *gzip = &writer->gzip;
    gzip->next_in = data;
    gzip->avail_in = (uInt)len;
    do {
        gzip->next_out = writer->output;
        gzip->avail_out = BLOCK_BYTES;
        deflate(gzip, flush);
        size_t made = BLOCK_BYTES - gzip->avail_out;
        sha256_add(&writer->gzip_hash, writer->output, made);
        if (!fd_write_all(writer->fd, writer->output, made))
            return error_errno(err, errno, "write a layer to the cache");
    } while (gzip->avail_out == 0);
    return 0;
}

static int emit(struct layer_writer *writer, const void *data, size_t len, struct error *err)
{
    sha256_add(&writer->archive_hash, data, len);
    return writer->fd < 0 ? 0 : compress_into_file(writer, data, len, Z_NO_FLUSH, err);
}

static int emit_framing(struct layer_writer *writer, struct error *err)
{
    int result = emit(writer, writer->framing.data, writer->framing.len, err);
    buf_set_len(&writer->framing, 0);
    return result;
}

static int add_header(struct layer_writer *writer, const char *path, const struct tree_entry *entry,
                      struct error *err)
{
    if (text_after(strrchr(path, '/'), "/.wh."))
        return error_set(err, ERR_INVALID,
                         "in an image a name such as %s deletes a file; rename it, or name it in "
                         ".droverignore",
                         path);
    tar_add_header(&writer->framing, path + strlen("/"), entry);
    return emit_framing(writer, err);
}

static int refuse_secrets(const struct layer_writer *writer, const struct buf *text,
                          const char *name, struct error *err)
{
    const struct strlist *secrets = writer->source->secrets;
    for (size_t i = 0; secrets && i < secrets->len; i++) {
        const char *secret = secrets->items[i];
        size_t name_len = strcspn(secret, "=");
        const char *value = secret + name_len + 1;
        if (memmem(text->data, text->len, value, strlen(value)))
            return error_set(err, ERR_INVALID,
                             "%s holds the value of the secret %.*s, which would stay in the "
                             "image; take it out, or name the file in .droverignore",
                             name, (int)name_len, secret);
    }
    return 0;
}

/* The end of each block is kept, to find a secret that spans two blocks. */
static int add_contents(struct layer_writer *writer, int fd, const struct tree_entry *entry,
                        struct error *err)
{
    AUTO(buf_free) struct buf window = { 0 };
    for (int64_t offset = 0; offset < entry->size;) {
        size_t wanted = MIN(BLOCK_BYTES, (size_t)(entry->size - offset));
        buf_drop(&window, window.len - MIN(window.len, writer->longest_secret));
        char *block = buf_reserve(&window, wanted);
        ssize_t got = pread(fd, block, wanted, offset);
        if (got < 0)
            return error_errno(err, errno, "read %s", entry->path);
        if (got == 0)
            return error_set(err, ERR_CONFLICT, "%s changed during the build; try again",
                             entry->path);
        buf_set_len(&window, window.len + (size_t)got);
        if (refuse_secrets(writer, &window, entry->path, err) < 0 ||
            emit(writer, block, (size_t)got, err) < 0)
            return -1;
        offset += got;
        writer->done_bytes += got;
        if (writer->progress.report && writer->total_bytes > 0)
            writer->progress.report(writer->progress.context, writer->done_bytes,
                                    writer->total_bytes);
    }
    tar_add_padding(&writer->framing, entry->size);
    return 0;
}

/* Not every runtime makes a missing parent readable. */
int layer_add_folder(struct layer_writer *writer, const char *path, struct error *err)
{
    AUTO_FREE char *parent = xstrndup(path, (size_t)(strrchr(path, '/') - path));
    if (*parent && layer_add_folder(writer, parent, err) < 0)
        return -1;
    return add_header(writer, path, &(struct tree_entry){ .kind = TREE_FOLDER }, err);
}

int layer_add_program(struct layer_writer *writer, const char *path, int fd, struct error *err)
{
    struct stat info;
    if (fstat(fd, &info) < 0)
        return error_errno(err, errno, "read what is to be %s", path);
    AUTO_FREE char *name = xstrdup(path);
    struct tree_entry entry = { name, .kind = TREE_FILE, .mode = S_IXUSR, .size = info.st_size };
    return add_header(writer, path, &entry, err) < 0 ? -1 : add_contents(writer, fd, &entry, err);
}

static int add_entry(struct layer_writer *writer, const char *folder, const char *root,
                     const struct tree_entry *entry, struct error *err)
{
    AUTO_FREE char *to = xasprintf("%s/%s", folder, entry->path);
    if (add_header(writer, to, entry, err) < 0)
        return -1;
    if (entry->kind != TREE_FILE)
        return 0;
    AUTO_FREE char *from = xasprintf("%s/%s", root, entry->path);
    AUTO_FD int fd = open(from, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (fd < 0)
        return error_errno(err, errno, "read %s", from);
    if (lseek(fd, 0, SEEK_END) != entry->size)
        return error_set(err, ERR_CONFLICT, "%s changed during the build; try again", entry->path);
    return add_contents(writer, fd, entry, err);
}

static bool is_kept(const struct tree_entry *entry, const char *excluded)
{
    AUTO_FREE char *framed = xasprintf("/%s/", entry->path);
    return !strstr(framed, "/__pycache__/") && !text_equal(entry->path, excluded);
}

int layer_add_tree(struct layer_writer *writer, const char *path, const char *root,
                   const struct tree *tree, const char *excluded, struct error *err)
{
    for (size_t i = 0; i < tree->len; i++)
        writer->total_bytes += is_kept(&tree->entries[i], excluded) ? tree->entries[i].size : 0;
    if (layer_add_folder(writer, path, err) < 0)
        return -1;
    for (size_t i = 0; i < tree->len; i++)
        if (is_kept(&tree->entries[i], excluded) &&
            add_entry(writer, path, root, &tree->entries[i], err) < 0)
            return -1;
    return 0;
}

static struct layer_writer *writer_new(const struct layer_source *source, int fd)
{
    struct layer_writer *writer = xcalloc(1, sizeof(*writer));
    writer->source = source;
    writer->fd = fd;
    for (size_t i = 0; source->secrets && i < source->secrets->len; i++)
        writer->longest_secret = MAX(writer->longest_secret, strlen(source->secrets->items[i]));
    if (deflateInit2(&writer->gzip, GZIP_LEVEL, Z_DEFLATED, GZIP_WINDOW, GZIP_MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        abort(); /* out of memory */
    return writer;
}

static void writer_free(struct layer_writer *writer)
{
    buf_free(&writer->framing);
    deflateEnd(&writer->gzip);
    sha256_free(&writer->archive_hash);
    sha256_free(&writer->gzip_hash);
    free(writer);
}
DEFINE_AUTO(struct layer_writer, writer_free)

static int write_archive(struct layer_writer *writer, struct digest *diff_id, struct error *err)
{
    if (writer->source->fill(writer->source->context, writer, err) < 0)
        return -1;
    tar_add_end(&writer->framing);
    if (emit_framing(writer, err) < 0)
        return -1;
    *diff_id = sha256_finish(&writer->archive_hash);
    return 0;
}

int layer_compute_diff_id(const struct layer_source *source, struct digest *out, struct error *err)
{
    AUTO(writer_free) struct layer_writer *writer = writer_new(source, -1);
    return write_archive(writer, out, err);
}

int layer_write(const struct layer_source *source, int fd, struct layer_progress progress,
                struct layer *out, struct error *err)
{
    AUTO(writer_free) struct layer_writer *writer = writer_new(source, fd);
    writer->progress = progress;
    if (write_archive(writer, &out->diff_id, err) < 0 ||
        compress_into_file(writer, NULL, 0, Z_FINISH, err) < 0)
        return -1;
    out->blob =
        (struct oci_blob){ sha256_finish(&writer->gzip_hash), (int64_t)writer->gzip.total_out };
    return 0;
}
