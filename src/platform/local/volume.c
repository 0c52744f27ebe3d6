#include "platform/local/volume.h"

#include "base/thread.h"
#include "wire/volume_helper.h"

struct local_volume_helper {
    struct connection connection;
    const char *root;
};

static void *serve_in_thread(void *context)
{
    struct local_volume_helper *helper = context;
    volume_helper_serve(&helper->connection, helper->root);
    connection_close(&helper->connection);
    return NULL;
}

static int serve_folder(const struct volume_session *session, struct error *err)
{
    AUTO(connection_close) struct connection connection = CONNECTION_CLOSED;
    int helper_fd;
    if (connection_open_pair(&connection, &helper_fd, err) < 0)
        return -1;
    struct local_volume_helper helper = { connection_of(helper_fd), session->volume->local };
    pthread_t thread;
    if (thread_start(&thread, serve_in_thread, &helper, err) < 0) {
        connection_close(&helper.connection);
        return -1;
    }
    int result = connection_expect(&connection, MESSAGE_REPLY, err) < 0
                     ? -1
                     : volume_session_run(session, &connection, err);
    connection_close(&connection);
    pthread_join(thread, NULL);
    return result;
}

static int check_folder(const struct volume_session *session, bool is_declared, struct error *err)
{
    const char *name = session->volume->name;
    if (!is_declared)
        return volume_session_refuse_unknown(session, "", err);
    if (!session->volume->local)
        return error_set(err, ERR_INVALID,
                         "the volume %s has no path on this machine; set volumes.%s.local", name,
                         name);
    return 0;
}

int local_serve_volume(struct volume_session *session, bool is_declared, struct error *err)
{
    if (check_folder(session, is_declared, err) < 0 ||
        volume_session_catch_signals(session, err) < 0)
        return -1;
    return serve_folder(session, err);
}
