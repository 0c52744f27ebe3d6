#include "client/submit/set_option_precedence.h"

#include "base/fs.h"
#include "base/sha256.h"
#include "base/text.h"
#include "platform/platform.h"
#include "spec/document_layers.h"
#include "spec/flat_keys.h"

/* Returns the flattened keys of a file with one setting or none applied, or NULL if they conflict.
 * The file need not be complete, since other settings may complete it. */
static json_t *flatten(const struct run_request *run_request, struct bytes text,
                       const char *setting)
{
    const struct submission *submission = &run_request->submission;
    AUTO(strlist_free) struct strlist settings = { 0 };
    if (setting)
        strlist_add(&settings, setting);
    struct spec_input input = { submission->label, text.data, text.len, &settings,
                                .profile = { submission->profile, submission->profile_text,
                                             platform_find(submission->profile)->capabilities } };
    AUTO(spec_free) struct spec *spec = xcalloc(1, sizeof(*spec));
    spec->profile = submission->profile && *submission->profile ? submission->profile : SPEC_LOCAL;
    spec->capabilities = input.profile.capabilities;
    struct error reported_later;
    return document_layers_load(spec, &input, &reported_later) < 0 ? NULL
                                                                   : flat_keys_of(spec->document);
}

/* Returns an object whose keys are the edited paths that the setting does not hide, or NULL if that
 * cannot be determined. */
static json_t *find_edits(const struct run_request *run_request, const struct run_request *current,
                          const char *setting)
{
    AUTO_JSON json_t *before = flatten(run_request, current->submission.text, setting);
    AUTO_JSON json_t *after = flatten(run_request, run_request->submission.text, setting);
    return before && after ? flat_keys_compare(before, after) : NULL;
}

void set_option_precedence_drop_outdated(struct run_request *run_request,
                                         const struct run_request *current)
{
    struct submission *submission = &run_request->submission;
    AUTO_JSON json_t *edits = find_edits(run_request, current, NULL);
    struct digest file = sha256_of(submission->text.data, submission->text.len);
    const json_t *given_over = json_object_get(run_request->provenance, "given_over");
    struct strlist kept = { 0 };
    for (size_t i = 0; i < submission->settings.len; i++) {
        const char *setting = submission->settings.items[i];
        bool is_newer = text_equal(json_get_text(given_over, setting), file.text);
        AUTO_JSON json_t *showing = json_object_size(edits) > 0 && !is_newer
                                        ? find_edits(run_request, current, setting)
                                        : NULL;
        bool hides = false;
        const char *path;
        json_t *unused;
        json_object_foreach (showing ? edits : NULL, path, unused)
            hides = hides || !json_object_get(showing, path);
        strlist_add(hides ? &run_request->dropped_settings : &kept, setting);
    }
    strlist_free(&submission->settings);
    submission->settings = kept;
    json_object_del(run_request->provenance, "given_over");
}

void set_option_precedence_note_file(struct run_request *run_request, size_t first)
{
    const struct submission *submission = &run_request->submission;
    AUTO(buf_free) struct buf text = { 0 };
    struct error absent;
    if (first == submission->settings.len ||
        fs_read(submission->path, SPEC_MAX_BYTES, &text, &absent) < 0)
        return;
    struct digest file = sha256_of(buf_str(&text), text.len);
    if (!json_object_get(run_request->provenance, "given_over"))
        json_object_set_new(run_request->provenance, "given_over", json_object());
    for (size_t i = first; i < submission->settings.len; i++)
        json_object_set_new(json_object_get(run_request->provenance, "given_over"),
                            submission->settings.items[i], json_string(file.text));
}
