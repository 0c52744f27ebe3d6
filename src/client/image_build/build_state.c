#include "client/image_build/build_state.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/fs.h"
#include "base/number.h"
#include "base/text.h"
#include "image/blobs.h"
#include "term/terminal.h"

void bakery_free(struct bakery *bakery)
{
    meter_erase(&bakery->meter);
    registry_close(&bakery->target);
    registry_close(&bakery->source);
    oci_image_free(&bakery->image);
    cache_close(&bakery->cache);
    json_decref(bakery->transfers);
}

static void show(void *context, int64_t done_bytes, int64_t total_bytes)
{
    meter_advance(context, done_bytes, total_bytes);
}

struct progress bakery_meter(struct bakery *bakery, const char *label)
{
    meter_erase(&bakery->meter);
    bakery->meter = (struct meter){ .label = label };
    return (struct progress){ show, &bakery->meter };
}

static struct digest key_of_place(const struct bakery *bakery, struct blob blob)
{
    AUTO_FREE char *text = xasprintf("place %s %s", bakery->target.name.host, blob.digest.text);
    return sha256_of(text, strlen(text));
}

static void conclude(struct bakery *bakery, const char *part, struct blob blob,
                     const char *transfer)
{
    cache_remember(&bakery->cache, key_of_place(bakery, blob),
                   json_pack("{ss}", "repository", bakery->target.name.repository));
    json_object_set_new(bakery->transfers, blob.digest.text,
                        json_pack("{ss ss sI ss}", "part", part, "digest", blob.digest.text,
                                  "bytes", (json_int_t)blob.size, "transfer", transfer));
    if (text_equal(transfer, "none"))
        return;
    AUTO(buf_free) struct buf size = { 0 };
    number_add_bytes(&size, blob.size);
    meter_erase(&bakery->meter);
    terminal_say(STYLE_PLAIN, "  ", "%-8s %9s %s", part, size.data, transfer);
}

int bakery_offer(struct bakery *bakery, const char *part, struct blob blob, const char *from,
                 bool *taken, struct error *err)
{
    struct registry *target = &bakery->target;
    if (blobs_has(target, blob, taken, err) < 0)
        return -1;
    if (*taken) {
        if (!json_object_get(bakery->transfers, blob.digest.text))
            conclude(bakery, part, blob, "none");
        return 0;
    }
    AUTO_JSON json_t *place = cache_recall(&bakery->cache, key_of_place(bakery, blob));
    const char *sources[] = { from, json_get_text(place, "repository") };
    for (size_t i = 0; i < ARRAY_LEN(sources) && !*taken; i++)
        if (sources[i] && !text_equal(sources[i], target->name.repository) &&
            blobs_mount(target, blob, sources[i], taken, err) < 0)
            return -1;
    if (*taken)
        conclude(bakery, part, blob, "mounted");
    return 0;
}

int bakery_upload(struct bakery *bakery, const char *part, struct blob blob, struct error *err)
{
    AUTO_FREE char *path = cache_file(&bakery->cache, blob.digest);
    AUTO_FD int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return error_errno(err, errno, "read %s", path);
    if (blobs_upload(&bakery->target, blob, fd, bakery_meter(bakery, "uploading"), err) < 0) {
        /* The registry may have found it damaged, as a crash of this machine can leave it. */
        if (err->kind == ERR_SYSTEM)
            unlink(path);
        return -1;
    }
    conclude(bakery, part, blob, "uploaded");
    return 0;
}

static bool recall_layer(const struct cache *cache, struct digest key, struct layer *out)
{
    AUTO_JSON json_t *note = cache_recall(cache, key);
    out->blob.size = json_get_int(note, "size");
    return digest_parse(json_get_text(note, "digest"), &out->blob.digest) &&
           digest_parse(json_get_text(note, "diff_id"), &out->diff_id);
}

int bakery_reuse(struct bakery *bakery, const char *part, struct digest key, struct layer *out,
                 bool *found, struct error *err)
{
    *found = false;
    if (!recall_layer(&bakery->cache, key, out))
        return 0;
    if (bakery_offer(bakery, part, out->blob, NULL, found, err) < 0)
        return -1;
    AUTO_FREE char *path = cache_file(&bakery->cache, out->blob.digest);
    struct stat info;
    if (*found || stat(path, &info) < 0 || info.st_size != out->blob.size)
        return 0;
    *found = true;
    return bakery_upload(bakery, part, out->blob, err);
}

static int pack(struct bakery *bakery, const struct layer_source *source, struct layer *out,
                struct error *err)
{
    AUTO(cache_drop_scratch) char *scratch = NULL;
    if (cache_make_scratch(&bakery->cache, &scratch, err) < 0)
        return -1;
    AUTO_FREE char *draft = xasprintf("%s/layer", scratch);
    AUTO_FD int fd = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return error_errno(err, errno, "create %s", draft);
    if (layer_write(source, fd, bakery_meter(bakery, "packing"), out, err) < 0)
        return -1;
    meter_erase(&bakery->meter);
    AUTO_FREE char *path = cache_file(&bakery->cache, out->blob.digest);
    return rename(draft, path) < 0 ? error_errno(err, errno, "create %s", path) : 0;
}

int bakery_make(struct bakery *bakery, const char *part, struct digest key,
                const struct layer_source *source, struct layer *out, struct error *err)
{
    if (pack(bakery, source, out, err) < 0)
        return -1;
    cache_remember(&bakery->cache, *key.text ? key : out->diff_id,
                   json_pack("{ss sI ss}", "digest", out->blob.digest.text, "size",
                             (json_int_t)out->blob.size, "diff_id", out->diff_id.text));
    bool taken;
    if (bakery_offer(bakery, part, out->blob, NULL, &taken, err) < 0)
        return -1;
    return taken ? 0 : bakery_upload(bakery, part, out->blob, err);
}
