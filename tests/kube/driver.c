/* Lets a test call the Kubernetes client. Each line of input is a call in JSON, and gets a line of
 * output: {"result": ...} or {"error": KIND, "message": ...}. A watch adds lines of its own. */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/fs.h"
#include "base/socket.h"
#include "base/text.h"
#include "platform/kubernetes/api/port_forward.h"
#include "platform/kubernetes/api/watch.h"

#define MAX_THREADS 16

struct driver {
    struct kube *kube;
    struct kube_watch *watch;
    int control_fd; /* carries the calls in, and port-forward sockets out */
};

static void print(json_t *value)
{
    AUTO_FREE char *line = json_format(value);
    json_decref(value);
    printf("%s\n", line);
    fflush(stdout);
}

static json_t *describe_error(const struct error *err)
{
    static const char *const kinds[ERROR_KIND_COUNT] = {
        [ERR_SYSTEM] = "system",     [ERR_INVALID] = "invalid",     [ERR_NOT_FOUND] = "not found",
        [ERR_CONFLICT] = "conflict", [ERR_TRANSIENT] = "transient", [ERR_NO_SPACE] = "no space",
        [ERR_DENIED] = "denied",
    };
    return json_pack("{ss so}", "error", kinds[err->kind], "message", json_text(err->message));
}

static void on_list(void *context, json_t *objects)
{
    (void)context;
    print(json_pack("{ss sO}", "event", "list", "value", objects));
}

static void on_change(void *context, json_t *object, bool deleted)
{
    (void)context;
    print(json_pack("{ss sO}", "event", deleted ? "deleted" : "changed", "value", object));
}

static void on_error(void *context, const struct error *failure)
{
    (void)context;
    print(json_pack("{ss so?}", "event", failure ? "trouble" : "recovered", "value",
                    failure ? describe_error(failure) : NULL));
}

static int open_client(struct driver *driver, const json_t *call, json_t **out, struct error *err)
{
    const struct kube_target wanted = {
        .files = json_get_text(call, "files"),
        .context = json_get_text(call, "context"),
        .namespace = json_get_text(call, "namespace"),
    };
    kube_close(STEAL(driver->kube));
    if (kube_open(&wanted, &driver->kube, err) < 0)
        return -1;
    const struct kube_target *target = kube_target(driver->kube);
    *out = json_pack("{ss ss ss ss}", "files", target->files, "context", target->context,
                     "namespace", target->namespace, "server", target->server);
    return 0;
}

/* Hands the socket to the test, which then uses it just as a caller would. */
static int forward(const struct driver *driver, const char *pod, int port, struct error *err)
{
    AUTO_FD int fd = -1;
    if (kube_port_forward(driver->kube, pod, port, &fd, err) < 0)
        return -1;
    return socket_send_fd(driver->control_fd, fd, "", 1) ? 0
                                                         : error_errno(err, errno, "pass it on");
}

static json_t *answer(struct driver *driver, const json_t *call);

struct parallel_call {
    struct driver *driver;
    const json_t *call;
    pthread_t thread;
};

static void *run_parallel_call(void *argument)
{
    struct parallel_call *parallel_call = argument;
    return answer(parallel_call->driver, parallel_call->call);
}

/* Makes each call in its own thread, and returns their answers. */
static json_t *answer_in_parallel(struct driver *driver, const json_t *calls)
{
    struct parallel_call parallel[MAX_THREADS];
    size_t count = MIN(json_array_size(calls), MAX_THREADS);
    for (size_t i = 0; i < count; i++) {
        parallel[i] = (struct parallel_call){ .driver = driver, .call = json_array_get(calls, i) };
        if (pthread_create(&parallel[i].thread, NULL, run_parallel_call, &parallel[i]) != 0)
            abort();
    }
    json_t *answers = json_array();
    for (size_t i = 0; i < count; i++) {
        void *result;
        pthread_join(parallel[i].thread, &result);
        json_array_append_new(answers, result);
    }
    return answers;
}

static int perform(struct driver *driver, const json_t *call, json_t **out, struct error *err)
{
    static const struct kube_watcher watcher = { on_list, on_change, on_error, NULL };
    const char *verb = json_get_text(call, "verb");
    const struct kube_kind *kind = kube_kind_named(json_get_text(call, "kind"));
    const char *name = json_get_text(call, "name");
    const json_t *body = json_object_get(call, "body");
    struct kube_selector selector = { json_get_text(call, "labels"),
                                      json_get_text(call, "fields") };

    if (text_equal(verb, "open"))
        return open_client(driver, call, out, err);
    if (text_equal(verb, "version"))
        return kube_version(driver->kube, out, err);
    if (text_equal(verb, "who_am_i"))
        return kube_who_am_i(driver->kube, out, err);
    if (text_equal(verb, "get"))
        return kube_get(driver->kube, kind, name, out, err);
    if (text_equal(verb, "list"))
        return kube_list(driver->kube, kind, selector, out, err);
    if (text_equal(verb, "create"))
        return kube_create(driver->kube, body, out, err);
    if (text_equal(verb, "rehearse"))
        return kube_create_dry_run(driver->kube, body, out, err);
    if (text_equal(verb, "apply"))
        return kube_apply(driver->kube, body, out, err);
    if (text_equal(verb, "patch"))
        return kube_patch(driver->kube, kind, name, body, out, err);
    if (text_equal(verb, "delete"))
        return kube_delete(driver->kube, kind, name, json_get_bool(call, "force"), err);
    if (text_equal(verb, "watch"))
        return kube_watch_start(driver->kube, kind, selector, &watcher, &driver->watch, err);
    if (text_equal(verb, "forward"))
        return forward(driver, name, (int)json_get_int(call, "port"), err);

    if (text_equal(verb, "together"))
        *out = answer_in_parallel(driver, json_object_get(call, "calls"));
    else if (text_equal(verb, "unwatch"))
        kube_watch_stop(STEAL(driver->watch));
    else if (text_equal(verb, "close"))
        kube_close(STEAL(driver->kube));
    else if (text_equal(verb, "ignore_children"))
        signal(SIGCHLD, SIG_IGN);
    else
        return error_set(err, ERR_INVALID, "there is no such verb");
    return 0;
}

static json_t *answer(struct driver *driver, const json_t *call)
{
    json_t *result = NULL;
    struct error err;
    if (perform(driver, call, &result, &err) < 0)
        return describe_error(&err);
    return json_pack("{so?}", "result", result);
}

/* The only argument is the descriptor of a socket to read calls from, which leaves stdin to exec
 * plugins. */
int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    struct driver driver = { .control_fd = (int)strtol(argv[1], NULL, 10) };
    FILE *calls = fdopen(driver.control_fd, "r");
    AUTO_FREE char *line = NULL;
    for (size_t capacity = 0; calls && getline(&line, &capacity, calls) > 0;) {
        AUTO_JSON json_t *call = json_loads(line, JSON_ALLOW_NUL, NULL);
        print(answer(&driver, call));
    }
    kube_watch_stop(driver.watch);
    kube_close(driver.kube);
    return 0;
}
