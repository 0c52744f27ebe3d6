#include "client/run_history.h"

struct autoscale_decision run_history_decision(const json_t *decisions, size_t index)
{
    struct autoscale_decision decision;
    json_fields_decode(&autoscale_decision_fields, json_array_get(decisions, index), NULL,
                       &decision);
    return decision;
}

int run_history_fetch_decisions(struct client *client, json_t *decisions, struct error *err)
{
    for (json_int_t after = 0;;) {
        if (client_call(client, "decisions", json_pack("{sI}", "after", after), err) < 0)
            return -1;
        json_t *page = json_object_get(client->answer, "decisions");
        if (json_array_size(page) == 0)
            return 0;
        json_array_extend(decisions, page);
        after = run_history_decision(page, json_array_size(page) - 1).id;
    }
}

int run_history_fetch_revisions(struct client *client, json_t *revisions, struct error *err)
{
    if (client_call(client, "revision", NULL, err) < 0)
        return -1;
    for (json_int_t id = 1, last = revision_reply_decode(client->answer).revision; id <= last;
         id++) {
        if (client_call(client, "revision", json_pack("{sI}", "revision", id), err) < 0)
            return -1;
        if (!revision_reply_decode(client->answer).provenance)
            return error_set(err, ERR_INVALID,
                             "%s was started by an earlier drover, which kept no such record",
                             client->name);
        json_array_append(revisions, client->answer);
    }
    return 0;
}
