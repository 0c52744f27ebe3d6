/* What a registry, or an image in it, can make drover read. Whatever is accepted must be safe in a
 * URL, and an image that is extended must be accepted again. */
#include <sys/mman.h>
#include <unistd.h>

#include "base/fs.h"
#include "fuzz.h"
#include "image/auth_challenge.h"
#include "image/image_name.h"
#include "image/layer_python_scan.h"
#include "image/oci.h"
#include "image/tar_header_writer.h"

#define ARCHITECTURE "amd64"

static void check_name(const struct image_name *name)
{
    AUTO_FREE char *url = image_name_url(name);
    check_harmless(url, strlen(url), "");
    assert(!strpbrk(url, " ?#@%\\") && !strstr(name->repository, "..") && *name->host);
}

static void feed_name(const struct parts *parts)
{
    AUTO(arena_free) struct arena arena = { 0 };
    struct image_name name;
    struct error err;
    if (image_name_parse(&arena, parts->at[0].text, &name, &err) == 0) {
        check_name(&name);
        assert(!strpbrk(name.version, " /?#%") && name.version[0] != '.' && !name.plain_http);
    }
    if (image_name_in_registry(&arena, parts->at[0].text, parts->at[1].text, &name, &err) == 0) {
        check_name(&name);
        assert(name.plain_http == (text_after(parts->at[0].text, "http://") != NULL));
    }
}

static void feed_challenge(const struct parts *parts)
{
    AUTO(arena_free) struct arena arena = { 0 };
    struct auth_challenge challenge = auth_challenge_parse(&arena, parts->at[0].text);
    assert(challenge.scheme != AUTH_SCHEME_BEARER || strlen(challenge.realm) < parts->at[0].len);
}

static bool load(const char *manifest_text, const char *config_text, struct oci_image *image)
{
    AUTO_JSON json_t *manifest = json_loads(manifest_text, 0, NULL);
    AUTO_JSON json_t *config = json_loads(config_text, 0, NULL);
    struct digest chosen;
    struct error err;
    if (oci_is_index(manifest) && oci_select_manifest(manifest, ARCHITECTURE, &chosen, &err) == 0)
        assert(strlen(digest_hex(&chosen)) == SHA256_DIGITS);
    return oci_read_manifest(manifest, image, &err) == 0 &&
           oci_read_config(config, ARCHITECTURE, image, &err) == 0;
}

static void feed_image(const struct parts *parts)
{
    AUTO(oci_image_free) struct oci_image image = { 0 };
    AUTO(oci_image_free) struct oci_image again = { 0 };
    if (!load(parts->at[0].text, parts->at[1].text, &image))
        return;
    size_t count = json_array_size(image.layers);
    oci_setenv(&image, "PATH", "/new");
    oci_set_working_dir(&image, "/new");
    oci_add_layer(&image, &(struct layer){ image.config_blob, image.config_blob.digest }, "new");
    AUTO_FREE char *manifest = oci_write_manifest(&image, image.config_blob);
    AUTO_FREE char *config = oci_write_config(&image);
    bool is_accepted = load(manifest, config, &again);
    assert(is_accepted && oci_layer(&again, count).size == image.config_blob.size);
    assert(text_equal(oci_getenv(&again, "PATH"), "/new"));
}

/* Each part is a layer, and each of its lines PATH, PATH=TEXT or PATH>TARGET. */
static void read_layer(json_t *contents, char *lines)
{
    AUTO(buf_free) struct buf tar = { 0 };
    for (char *line; (line = strsep(&lines, "\n"));) {
        bool is_link = line[strcspn(line, "=>")] == '>';
        const char *path = strsep(&line, "=>");
        struct tree_entry entry = { .kind = is_link ? TREE_LINK : TREE_FILE,
                                    .target = is_link ? line : NULL,
                                    .size = line && !is_link ? (int64_t)strlen(line) : 0 };
        tar_add_header(&tar, path, &entry);
        buf_add(&tar, line, (size_t)entry.size);
        tar_add_padding(&tar, entry.size);
    }
    tar_add_end(&tar);
    AUTO_FD int fd = memfd_create("layer", MFD_CLOEXEC);
    struct error err;
    if (fd_write_all(fd, tar.data, tar.len) && lseek(fd, 0, SEEK_SET) == 0 &&
        layer_scan_read_layer(contents, fd, &err) < 0)
        assert(err.kind == ERR_INVALID);
}

static void feed_layers(const struct parts *parts)
{
    AUTO_JSON json_t *contents = json_object();
    for (size_t i = 1; i < parts->count; i++)
        read_layer(contents, parts->at[i].text);
    AUTO(strlist_free) struct strlist packages = { 0 };
    int minor = 0;
    AUTO_FREE char *python = layer_scan_find_python(contents, parts->at[0].text, &minor);
    layer_scan_list_packages(contents, &packages);
    assert((python != NULL) == (minor > 0) && layer_scan_libc(contents).minor >= 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct parser parsers[] = {
        { "name", feed_name },
        { "challenge", feed_challenge },
        { "image", feed_image },
        { "layers", feed_layers },
    };
    return feed_parser(parsers, ARRAY_LEN(parsers), data, size);
}
