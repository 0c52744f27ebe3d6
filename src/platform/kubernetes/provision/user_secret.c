#include "platform/kubernetes/provision/user_secret.h"

#include <signal.h>
#include <unistd.h>

#include "platform/kubernetes/manifest/rendered.h"
#include "platform/kubernetes/manifest/secret_data.h"

int user_secret_read(struct coordinator_in_pod *in_pod, const struct spec *spec,
                     struct strlist *values, struct error *err)
{
    AUTO_FREE char *name = names_user_secret(&in_pod->run);
    AUTO_JSON json_t *secret = NULL;
    AUTO(strlist_free) struct strlist keys = { 0 };
    rendered_list_secret_keys(spec, &keys);
    if (keys.len > 0 && kube_get(in_pod->kube, &kube_secrets, name, &secret, err) < 0 &&
        err->kind != ERR_NOT_FOUND)
        return -1;
    for (size_t i = 0; i < keys.len; i++) {
        AUTO(buf_free) struct buf value = { 0 };
        if (secret_data_read(json_object_get(secret, "data"), keys.items[i], &value))
            strlist_addf(values, "%s=%s", keys.items[i], buf_str(&value));
        else
            strlist_add(&in_pod->missing_keys, keys.items[i]);
    }
    return 0;
}

char *user_secret_describe_missing(const struct coordinator_in_pod *in_pod)
{
    AUTO_FREE char *name = names_user_secret(&in_pod->run);
    if (in_pod->missing_keys.len == 0)
        return NULL;
    return xasprintf("the run waits for %s in the Secret %s; `drover render` prints the command "
                     "that makes it",
                     in_pod->missing_keys.items[0], name);
}

static void on_change(void *context, json_t *secret, bool deleted)
{
    const struct strlist *keys = context;
    bool is_complete = !deleted;
    for (size_t i = 0; i < keys->len; i++)
        is_complete &= json_object_get(json_object_get(secret, "data"), keys->items[i]) != NULL;
    if (is_complete)
        kill(getpid(), SIGTERM);
}

static void on_list(void *context, json_t *secrets)
{
    on_change(context, json_array_get(secrets, 0), false);
}

static void on_error(void *context, const struct error *failure)
{
    (void)context;
    if (failure)
        fprintf(stderr, "drover: %s\n", failure->message);
}

int user_secret_await(struct coordinator_in_pod *in_pod, struct error *err)
{
    AUTO_FREE char *name = names_user_secret(&in_pod->run);
    AUTO_FREE char *field = xasprintf("metadata.name=%s", name);
    struct kube_watcher watcher = { on_list, on_change, on_error, &in_pod->missing_keys };
    if (in_pod->missing_keys.len == 0)
        return 0;
    return kube_watch_start(in_pod->kube, &kube_secrets, (struct kube_selector){ .fields = field },
                            &watcher, &in_pod->secret_watch, err);
}
