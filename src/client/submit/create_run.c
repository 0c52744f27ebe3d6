#include "client/submit/create_run.h"

#include <signal.h>

#include "client/image_build/image_build.h"
#include "client/stop_or_remove.h"
#include "client/submit/item_count.h"
#include "spec/workload_traits.h"
#include "term/terminal.h"

static int submit(struct client *client, const struct create_run *creation, struct error *err)
{
    struct run_request *run_request = creation->run_request;
    struct run_handle *handle = client->handle;
    AUTO(buf_free) struct buf submission = { 0 };
    handle->connect_wait = CONNECT_WAIT_FOREVER;
    if (creation->prepare_client(client, err) < 0 ||
        handle->ops->provision(handle, run_request->spec, err) < 0 ||
        run_request_upload(run_request, client, 1, &submission, err) < 0)
        return -1;
    return client_call_to_start(client, "submit", json_pack("{ss}", "name", client->name),
                                &submission, err);
}

/* A run that could not start leaves nothing behind. The first error is the one to report. */
static void roll_back(struct client *client)
{
    struct error second;
    if (stop_run_and_remove(client, true, &second) < 0)
        terminal_print_notice(STYLE_YELLOW,
                              "warning: ", "%s is left half made, for `drover rm`: %s",
                              client->name, second.message);
}

/* A terminal that closes while a run is being submitted must not leave it half created. */
static void mask_sighup(int how)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGHUP);
    sigprocmask(how, &set, NULL);
}

int create_run(const struct create_run *creation, struct client **out, struct error *err)
{
    struct run_request *run_request = creation->run_request;
    AUTO(item_count_free) struct item_count item_count = { 0 };
    struct new_run run = { creation->name, creation->title, run_request->submission.folder,
                           workload_of(run_request->spec->kind)->serves_traffic };
    struct run_handle *handle;
    if (item_count_make(run_request, 0, &item_count, err) < 0 ||
        image_build_if_wanted(run_request, err) < 0 ||
        run_handle_reserve(run_request->spec, &run, &handle, err) < 0)
        return -1;
    AUTO(client_close) struct client *client = client_new(handle);
    mask_sighup(SIG_BLOCK);
    if (submit(client, creation, err) < 0) {
        roll_back(client);
        return -1;
    }
    mask_sighup(SIG_UNBLOCK);
    *out = STEAL(client);
    return 0;
}
