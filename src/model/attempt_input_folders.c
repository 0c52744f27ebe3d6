#include "model/attempt_input_folders.h"

#include <assert.h>

void inputs_add(struct attempt_inputs *inputs, enum input_place place, struct folder_id folder)
{
    if (folder.number == 0)
        return;
    assert(!inputs_has(inputs, place));
    inputs->items[inputs->len++] = (struct attempt_input){ folder, place };
}

struct folder_id inputs_folder(const struct attempt_inputs *inputs, enum input_place place)
{
    for (size_t i = 0; i < inputs->len; i++)
        if (inputs->items[i].place == place)
            return inputs->items[i].folder;
    return (struct folder_id){ 0 };
}
