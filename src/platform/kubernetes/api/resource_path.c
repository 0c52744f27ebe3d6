#include "platform/kubernetes/api/resource_path.h"

#include <string.h>

#include "base/text.h"

static bool add_segment(struct buf *out, const char *segment)
{
    buf_addc(out, '/');
    url_add_escaped(out, segment);
    return *segment && !text_equal(segment, ".") && !text_equal(segment, "..") &&
           !strchr(segment, '/');
}

int kube_path_add_collection(struct buf *out, const struct kube_kind *kind, const char *namespace,
                             struct error *err)
{
    buf_addf(out, "%s%s/%s", *kind->group ? "/apis/" : "/api", kind->group, kind->version);
    if (kind->namespaced) {
        buf_adds(out, "/namespaces");
        if (!add_segment(out, namespace))
            return error_set(err, ERR_INVALID, "\"%s\" cannot be the name of a namespace",
                             namespace);
    }
    buf_addf(out, "/%s", kind->plural);
    return 0;
}

int kube_path_add_object(struct buf *out, const struct kube_kind *kind, const char *namespace,
                         const char *name, struct error *err)
{
    if (kube_path_add_collection(out, kind, namespace, err) < 0)
        return -1;
    AUTO_FREE char *segments = xstrdup(name);
    for (char *rest = segments; rest;)
        if (!add_segment(out, strsep(&rest, "/")))
            return error_set(err, ERR_INVALID, "\"%s\" cannot be the name of a %s", name,
                             kind->name);
    return 0;
}

void kube_path_add_selector(struct buf *out, struct kube_selector selector)
{
    url_add_query(out, "labelSelector", selector.labels);
    url_add_query(out, "fieldSelector", selector.fields);
}
