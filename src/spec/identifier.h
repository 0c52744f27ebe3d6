/* Names that Kubernetes has rules for. They are checked here, where an error can give its line. */
#pragma once

#include "spec/value_type.h"

/* NAME or DOMAIN/NAME, as a resource has. */
bool identifier_is_qualified(const char *text);

/* The name of a claim, a Secret and the like. */
MUST_CHECK int identifier_expect_object(const struct node *node, const char **out,
                                        struct error *err);

extern const struct form form_namespace;     /* const char * */
extern const struct form form_object_name;   /* const char * */
extern const struct form form_object_names;  /* struct strlist */
extern const struct form form_queue_name;    /* const char * */
extern const struct form form_label_values;  /* struct strlist */
extern const struct form form_resource_name; /* const char * */
extern const struct form form_image;         /* const char * */
