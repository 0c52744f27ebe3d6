#include "platform/kubernetes/setup.h"

#include "platform/kubernetes/backend.h"
#include "platform/kubernetes/manifest/pod_merge.h"
#include "platform/kubernetes/provision/namespace_setup.h"
#include "term/text_table.h"
#include "term/yaml_writer.h"

/* The kubeconfig is read only if the profile leaves the namespace to it. */
static int print_objects(const struct spec *spec, bool as_json, struct error *err)
{
    AUTO(kube_close) struct kube *kube = NULL;
    if (!spec->cluster.namespace && kubernetes_connect(spec, &kube, err) < 0)
        return error_wrap(err, "find a namespace, since the profile sets no `namespace`");
    AUTO_JSON json_t *objects = namespace_setup_objects(spec, kube ? kube_target(kube)->namespace
                                                                   : spec->cluster.namespace);
    yaml_writer_print_objects(objects, as_json);
    return 0;
}

static void add_outcome(json_t *outcomes, const json_t *object, const char *result,
                        const char *reason)
{
    json_array_append_new(outcomes, json_pack("{sO sO ss so}", "kind", json_at(object, "kind"),
                                              "name", json_at(object, "metadata.name"), "result",
                                              result, "reason", json_text(reason)));
}

/* A refusal concerns only one object, so it is recorded and the other objects are still applied. */
static int apply_object(struct kube *kube, const json_t *object, json_t *outcomes,
                        struct error *err)
{
    static const char *const words[] = {
        [APPLY_CREATED] = "created",
        [APPLY_UPDATED] = "updated",
        [APPLY_UNCHANGED] = "unchanged",
    };
    enum apply_result result;
    if (json_get_text(pod_merge_find(outcomes, "kind", kube_role_bindings.name), "reason"))
        add_outcome(outcomes, object, "skipped", "it is of no use without its RoleBinding");
    else if (namespace_setup_apply(kube, object, &result, err) == 0)
        add_outcome(outcomes, object, words[result], NULL);
    else if (err->kind != ERR_TRANSIENT && err->kind != ERR_SYSTEM)
        add_outcome(outcomes, object, "refused", err->message);
    else
        return -1;
    return 0;
}

static void print_outcomes(const struct kube_target *target, const json_t *outcomes)
{
    AUTO(text_table_free) struct text_table table = { 0 };
    for (size_t i = 0; i < json_array_size(outcomes); i++) {
        const json_t *outcome = json_array_get(outcomes, i);
        const char *reason = json_get_text(outcome, "reason");
        text_table_start_row(&table);
        text_table_add(&table, reason ? STYLE_RED : STYLE_GREEN, "%s",
                       json_get_text(outcome, "result"));
        text_table_add(&table, STYLE_PLAIN, "%s %s%s%s", json_get_text(outcome, "kind"),
                       json_get_text(outcome, "name"), reason ? ": " : "", reason ? reason : "");
    }
    AUTO(buf_free) struct buf text = { 0 };
    terminal_add(&text, STYLE_PLAIN, "In the namespace %s at %s:", target->namespace,
                 target->server);
    buf_addc(&text, '\n');
    text_table_render(&table, 2, 0, &text);
    terminal_write(stdout, &text);
}

static int apply_objects(const struct spec *spec, bool as_json, bool *is_complete,
                         struct error *err)
{
    AUTO(kube_close) struct kube *kube = NULL;
    if (kubernetes_connect(spec, &kube, err) < 0)
        return -1;
    const struct kube_target *target = kube_target(kube);
    AUTO_JSON json_t *objects = namespace_setup_objects(spec, target->namespace);
    AUTO_JSON json_t *outcomes = json_array();
    size_t failed = 0;
    for (size_t i = 0; i < json_array_size(objects); i++) {
        if (apply_object(kube, json_array_get(objects, i), outcomes, err) < 0)
            return -1;
        failed += json_get_text(json_array_get(outcomes, i), "reason") != NULL;
    }
    AUTO_JSON json_t *report =
        json_pack("{so sO}", "namespace", json_text(target->namespace), "objects", outcomes);
    if (as_json)
        terminal_print_json(report);
    else
        print_outcomes(target, outcomes);
    *is_complete = failed == 0;
    if (*is_complete)
        return 0;
    terminal_print_notice(
        STYLE_RED, "drover: ",
        "%zu of %zu objects could not be set up; have an administrator `kubectl apply` "
        "what `drover setup --on %s --print` gives",
        failed, json_array_size(objects), spec->profile);
    return 0;
}

int kubernetes_setup(const struct setup_request *request, bool *is_complete, struct error *err)
{
    *is_complete = true;
    return request->print_only
               ? print_objects(request->profile, request->as_json, err)
               : apply_objects(request->profile, request->as_json, is_complete, err);
}
