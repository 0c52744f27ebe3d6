#include <inttypes.h>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/view/describe.h"
#include "client/client.h"
#include "spec/spec.h"

static int scale(const struct options *options, struct error *err)
{
    AUTO(client_close) struct client *client = NULL;
    int64_t wanted;
    const struct strlist *args = &options->args;
    if (options_read_number("scale", args->items[args->len - 1], 1, SPEC_MAX_PARALLEL, &wanted,
                            err) < 0 ||
        client_open_named(args->len > 1 ? args->items[0] : NULL, options->on, &client, err) < 0 ||
        client_call(client, "status", NULL, err) < 0)
        return -1;
    bool is_service = status_is_service(client_status(client));
    if (client_call(client, "scale", json_pack("{sI}", "parallel", (json_int_t)wanted), err) < 0)
        return -1;
    int64_t parallel = json_get_int(client->answer, "parallel");
    const char *warning = json_get_text(client->answer, "warning");
    const char *limit =
        parallel < wanted && !warning ? ", since its GPUs or its profile allow no more" : "";
    if (warning)
        terminal_say(STYLE_YELLOW, "warning: ", "%s", warning);
    if (options->json)
        terminal_print_json(client->answer);
    else if (is_service)
        fprintf(stderr, "%s is set to %" PRId64 " replica%s%s.\n", client->name, parallel,
                text_plural(parallel), limit);
    else
        fprintf(stderr, "%s runs up to %" PRId64 " at a time%s.\n", client->name, parallel, limit);
    return 0;
}

const struct command scale_command = {
    .name = "scale",
    .args = "[RUN] N",
    .least_args = 1,
    .most_args = 2,
    .summary = "change how many tasks or replicas run at once",
    .details = "Sets how many tasks or replicas run at once, from now on and after a resume.\n"
               "Scaling down lets running tasks finish, and replicas their connections. A run\n"
               "with `autoscale` refuses: change its `min` and `max` instead.\n",
    .options = (const struct option[]){ CLI_JSON, CLI_ON, CLI_END },
    .run = scale,
};
