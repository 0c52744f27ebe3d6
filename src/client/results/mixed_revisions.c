#include "client/results/mixed_revisions.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "client/submit/provenance.h"
#include "client/submit/spec_diff.h"
#include "platform/interpreter_record.h"
#include "spec/flat_keys.h"
#include "term/terminal.h"

#define MAX_FILES_NAMED 5

static void add_revision(struct mixed_revisions *mixed, int64_t revision, enum task_state state,
                         double value)
{
    bool has_result = !isnan(value) || state == TASK_SUCCEEDED;
    if (!revision || !has_result)
        return;
    for (size_t i = mixed->len; i-- > 0;)
        if (mixed->revisions[i] == revision)
            return;
    PUSH(mixed->revisions, mixed->len, revision);
}

void mixed_revisions_add(struct mixed_revisions *mixed, const struct task_row *row)
{
    if (!row->repeats)
        add_revision(mixed, row->revision, row->state, row->value);
    for (size_t i = 0; i < json_array_size(row->repeats); i++) {
        struct repeat_row repeat = task_row_repeat(row, i);
        add_revision(mixed, repeat.revision, repeat.state, repeat.value);
    }
}

static void add_code_changes(struct buf *out, const struct run_request *from,
                             const struct run_request *to)
{
    const char *digests[] = { from->submission.code_digest, to->submission.code_digest };
    if (!*digests[0] || !*digests[1]) {
        const char *commits[] = { json_text_at(from->provenance, "git.commit"),
                                  json_text_at(to->provenance, "git.commit") };
        if (commits[0] && commits[1] && !text_equal(commits[0], commits[1]))
            spec_diff_add_one(out, "the commit", commits[0], commits[1]);
        return;
    }
    if (text_equal(digests[0], digests[1]))
        return;
    json_t *before = json_object_get(from->provenance, "files");
    json_t *after = json_object_get(to->provenance, "files");
    AUTO_JSON json_t *paths =
        json_is_object(before) && json_is_object(after) ? flat_keys_compare(before, after) : NULL;
    buf_adds(out, "  the code");
    size_t count = 0;
    const char *path;
    json_t *unused;
    json_object_foreach (paths, path, unused) {
        const char *change = !json_object_get(before, path)  ? " (new)"
                             : !json_object_get(after, path) ? " (removed)"
                                                             : "";
        if (count++ < MAX_FILES_NAMED)
            terminal_add(out, STYLE_PLAIN, "%s %s%s", count == 1 ? ":" : ",", path, change);
    }
    if (count > MAX_FILES_NAMED)
        buf_addf(out, " and %zu more", count - MAX_FILES_NAMED);
    buf_addc(out, '\n');
}

static const char *image_of(const struct run_request *run_request)
{
    return json_string_value(json_array_get(run_request->images, 0));
}

/* Nodes may report one image under different repositories. */
static const char *digest_of(const char *image)
{
    return strrchr(image, '@') ? strrchr(image, '@') + 1 : image;
}

static void add_changes(struct buf *out, const struct run_request *from,
                        const struct run_request *to)
{
    AUTO(buf_free) struct buf lines = { 0 };
    spec_diff_add_affecting_results(&lines, from->spec, to->spec);
    add_code_changes(&lines, from, to);
    interpreter_differs(json_object_get(from->provenance, "interpreter"),
                        json_object_get(to->provenance, "interpreter"), spec_diff_add_one, &lines);

    /* A built image holds the run's file too, so it changes with any key. */
    if (image_of(from) && image_of(to) && !to->spec->build.wanted &&
        !text_equal(digest_of(image_of(from)), digest_of(image_of(to))))
        spec_diff_add_one(&lines, "the image that ran", image_of(from), image_of(to));
    if (lines.len > 0)
        buf_addf(out, "From revision %" PRId64 " to %" PRId64 ":\n%s", from->revision, to->revision,
                 lines.data);
}

static int compare_revisions(const void *a, const void *b)
{
    int64_t first = *(const int64_t *)a;
    int64_t second = *(const int64_t *)b;
    return (first > second) - (first < second);
}

int mixed_revisions_explain(struct mixed_revisions *mixed, struct client *client, struct buf *out,
                            struct error *err)
{
    if (mixed->len == 0)
        return 0;
    qsort(mixed->revisions, mixed->len, sizeof(*mixed->revisions), compare_revisions);
    AUTO(buf_free) struct buf changes = { 0 };
    AUTO(run_request_free) struct run_request earlier = { 0 };
    for (size_t i = 0; i < mixed->len; i++) {
        AUTO(run_request_free) struct run_request later = { 0 };
        if (run_request_fetch_revision(client, mixed->revisions[i], &later, err) < 0)
            return -1;
        if (i > 0)
            add_changes(&changes, &earlier, &later);
        struct run_request previous = earlier;
        earlier = later;
        later = previous;
    }
    if (changes.len > 0) {
        terminal_add(out, STYLE_YELLOW, "These results mix different code or commands.");
        buf_addf(out, "\n%s", changes.data);
    }
    return 0;
}

void mixed_revisions_free(struct mixed_revisions *mixed)
{
    free(mixed->revisions);
}
