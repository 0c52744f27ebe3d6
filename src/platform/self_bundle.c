#include "platform/self_bundle.h"

#include <link.h>
#include <string.h>
#include <sys/auxv.h>

#include "base/self_exe.h"
#include "wire/folder_transfer.h"

struct shared_objects {
    struct strlist paths;
    struct strlist names;
};

static void shared_objects_free(struct shared_objects *objects)
{
    strlist_free(&objects->paths);
    strlist_free(&objects->names);
}
DEFINE_AUTO_STRUCT(struct shared_objects, shared_objects_free)

/* The executable and the vDSO have no path. A library's path ends in the name that
 * it was looked for by. */
static int add_object(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    struct shared_objects *objects = context;
    const char *slash = strrchr(object->dlpi_name, '/');
    if (!slash)
        return 0;
    strlist_add(&objects->paths, object->dlpi_name);
    strlist_add(&objects->names,
                object->dlpi_addr == getauxval(AT_BASE) ? PROGRAM_LOADER : slash + 1);
    return 0;
}

int self_bundle_each(self_bundle_fn *visit, void *context, struct error *err)
{
    AUTO(shared_objects_free) struct shared_objects objects = { 0 };
    dl_iterate_phdr(add_object, &objects);
    for (size_t i = 0; i < objects.paths.len; i++)
        if (visit(context, objects.paths.items[i], objects.names.items[i], err) < 0)
            return -1;
    return visit(context, self_executable(), PROGRAM_MAIN, err);
}

static int send_file(void *connection, const char *path, const char *name, struct error *err)
{
    return transfer_send_program(connection, path, name, err);
}

int self_bundle_send(struct connection *connection, struct error *err)
{
    return self_bundle_each(send_file, connection, err);
}
