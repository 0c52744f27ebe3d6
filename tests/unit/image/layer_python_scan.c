#include "../unit.h"

#include <archive.h>
#include <archive_entry.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zstd.h>

#include "base/fs.h"
#include "base/text.h"
#include "image/layer_python_scan.h"
#include "image/tar_header_writer.h"

#define PATH "/opt/venv/bin:/opt/conda/bin/:/usr/bin"

static int read_bytes(json_t *contents, const void *data, size_t len, struct error *err)
{
    AUTO_FD int fd = memfd_create("layer", MFD_CLOEXEC);
    assert_true(fd_write_all(fd, data, len) && lseek(fd, 0, SEEK_SET) == 0);
    return layer_scan_read_layer(contents, fd, err);
}

/* PATH is an empty file, PATH=TEXT one with contents, and PATH>TARGET a link. */
static void add_file(struct buf *tar, char *word)
{
    bool is_link = strchr(word, '>');
    const char *path = strsep(&word, "=>");
    struct tree_entry entry = { .kind = is_link ? TREE_LINK : TREE_FILE,
                                .target = is_link ? word : NULL,
                                .size = word && !is_link ? (int64_t)strlen(word) : 0 };
    tar_add_header(tar, path, &entry);
    buf_add(tar, word, (size_t)entry.size);
    tar_add_padding(tar, entry.size);
}

/* In the description, | separates layers and a space separates files. */
static json_t *scan_layers(const char *description)
{
    json_t *contents = json_object();
    AUTO_FREE char *copy = xstrdup(description);
    for (char *rest = copy, *layer; (layer = strsep(&rest, "|"));) {
        AUTO(buf_free) struct buf tar = { 0 };
        for (char *word; (word = strsep(&layer, " "));)
            add_file(&tar, word);
        tar_add_end(&tar);
        AUTO_FREE char *packed = xmalloc(ZSTD_compressBound(tar.len));
        size_t len = ZSTD_compress(packed, ZSTD_compressBound(tar.len), tar.data, tar.len, 1);
        assert_ok(read_bytes(contents, packed, len, &err));
    }
    return contents;
}

TEST(python_is_the_one_that_a_shell_would_find)
{
    static const struct {
        const char *layers;
        const char *path;
        int minor;
    } cases[] = {
        { "./usr/bin/python3>python3.10", "/usr/bin/python3", 10 },
        { "usr/bin/python3>python3.8|opt/conda/bin/python3>python3.11", "/opt/conda/bin/python3",
          11 },
        { "usr/bin/python3>python3.8|opt/venv/bin/python3>python "
          "opt/venv/bin/python>../../../usr/bin/python3",
          "/opt/venv/bin/python3", 8 },
        { "usr/bin/python3>python3.8|usr/bin/python3>/etc/alternatives/python3 "
          "etc/alternatives/python3>/usr/bin/python3.12",
          "/usr/bin/python3", 12 },
        { "usr/bin/python3 usr/lib/python3.9/os.py opt/x/lib/python3.13/os.py", "/usr/bin/python3",
          9 },
        { "usr/bin/python>python3.7", "/usr/bin/python", 7 },
        { "usr/bin/python3>python3.8|usr/bin/python3>python3.9 usr/bin/.wh..wh..opq",
          "/usr/bin/python3", 9 },
        { "usr/bin/python3>python3.8|usr/bin/.wh.python3", NULL, 0 },
        { "usr/bin/python3>python3.8|usr/.wh..wh..opq", NULL, 0 },
        { "usr/bin/python3>python usr/bin/python>python3", NULL, 0 },
        { "usr/bin/python>python2.7", NULL, 0 },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO_JSON json_t *contents = scan_layers(cases[i].layers);
        int minor = 0;
        AUTO_FREE char *path = layer_scan_find_python(contents, PATH, &minor);
        if (!text_equal(path, cases[i].path) || minor != cases[i].minor)
            fail_msg("%s gives 3.%d", cases[i].layers, minor);
    }
}

TEST(only_the_system_c_library_counts)
{
    static const struct {
        const char *layers;
        struct image_libc expected;
    } cases[] = {
        { "usr/lib/x/libc.so.6=GLIBC_2.4,GLIBC_2.35,GLIBC_2.9", { false, 35 } },
        { "lib/x/libc.so.6>libc-2.31.so lib/x/libc-2.31.so", { false, 31 } },
        { "lib64/libc-2.17.so|opt/conda/sysroot/lib/libc-2.28.so", { false, 17 } },
        { "lib/ld-musl-x86_64.so.1", { true, 2 } },
        { "lib/ld-musl-x86_64.so.1 lib/libc.so.6=GLIBC_2.36", { false, 36 } },
        { "bin/busybox", { false, 0 } },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO_JSON json_t *contents = scan_layers(cases[i].layers);
        assert_int_equal(layer_scan_libc(contents).is_musl, cases[i].expected.is_musl);
        assert_int_equal(layer_scan_libc(contents).minor, cases[i].expected.minor);
    }
}

TEST(a_layer_that_is_no_archive_is_refused)
{
    AUTO_JSON json_t *contents = json_object();
    assert_fails(read_bytes(contents, "text", 4, &err), ERR_INVALID, "no tar archive");
}

TEST(a_header_holds_any_size_and_length)
{
    static const int64_t sizes[] = { 0, 8 * GIB - 1, 8 * GIB, 1000 * GIB };
    for (size_t i = 0; i < ARRAY_LEN(sizes); i++) {
        AUTO_FREE char *path = xasprintf("%0*d", 99 + (int)(i * i), 0);
        AUTO(buf_free) struct buf tar = { 0 };
        tar_add_header(&tar, path, &(struct tree_entry){ .kind = TREE_FILE, .size = sizes[i] });
        struct archive *archive = archive_read_new();
        struct archive_entry *entry;
        archive_read_support_format_tar(archive);
        assert_int_equal(archive_read_open_memory(archive, tar.data, tar.len), ARCHIVE_OK);
        assert_int_equal(archive_read_next_header(archive, &entry), ARCHIVE_OK);
        assert_string_equal(archive_entry_pathname(entry), path);
        assert_int_equal(archive_entry_size(entry), sizes[i]);
        archive_read_free(archive);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(python_is_the_one_that_a_shell_would_find),
        cmocka_unit_test(only_the_system_c_library_counts),
        cmocka_unit_test(a_layer_that_is_no_archive_is_refused),
        cmocka_unit_test(a_header_holds_any_size_and_length),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
