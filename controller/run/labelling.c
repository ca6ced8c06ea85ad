#include "run/labelling.h"

#include <string.h>

#include "common/message.h"
#include "inventory/label_sheet.h"
#include "inventory/labels.h"
#include "model/hostrange.h"
#include "model/labels.h"
#include "run/naming.h"
#include "store/labels.h"

enum {
    WARNINGS_MAX = 10
};

struct labelling {
    const struct label_request *request;
    struct arena *arena;
    struct store *store;
    GPtrArray *known;    /* the history's hosts, in order */
    GHashTable *by_name; /* each of those, and its lower case, to itself; NULL for a shared one */
    GPtrArray *hosts;    /* those named */
    GArray *changes;     /* of struct label_edit, for each of `hosts` */
    GArray *edits;
    GPtrArray *notes;
};

static char *lower_case(struct arena *arena, const char *text)
{
    g_autofree char *lower = g_utf8_strdown(text, -1);
    return arena_strdup(arena, g_strstrip(lower));
}

static void index_names(struct labelling *job)
{
    g_ptr_array_sort(job->known, hostrange_compare_pointers);
    for (size_t i = 0; i < job->known->len; i++) {
        char *lower = lower_case(job->arena, job->known->pdata[i]);
        bool shared = g_hash_table_contains(job->by_name, lower);
        g_hash_table_insert(job->by_name, lower, shared ? NULL : job->known->pdata[i]);
    }
    for (size_t i = 0; i < job->known->len; i++)
        g_hash_table_insert(job->by_name, job->known->pdata[i], job->known->pdata[i]);
}

/* NULL when the history has no such host. */
static char *find_host(const struct labelling *job, const char *name)
{
    char *exact = g_hash_table_lookup(job->by_name, name);
    return exact ? exact : g_hash_table_lookup(job->by_name, lower_case(job->arena, name));
}

static bool no_such_host(const struct labelling *job, const char *name, struct error *error)
{
    return naming_check_hosts((char *[]){(char *)name, NULL}, job->known, "the history", error);
}

static bool add_change(struct labelling *job, const char *key, const char *value,
                       struct error *error)
{
    struct label_edit change = {.key = lower_case(job->arena, key)};
    /* A run's or an import's label may have any key that can be stored, and can be removed. */
    if (value ? !labels_admit_key(change.key) : strlen(change.key) > MESSAGE_STRING_MAX_BYTES)
        return error_set(
            error, STATUS_INVALID,
            "'%.80s' cannot be a label's key, which has up to %d letters, digits and any of "
            "_-./, and does not look like the name of a secret",
            key, LABEL_KEY_MAX);
    g_autofree char *admitted = value ? labels_admit_value(value) : NULL;
    if (value && (!admitted || !*admitted))
        return error_set(error, STATUS_INVALID,
                         "the label %s needs a value of 1 to %d bytes that is no list, template or "
                         "secret; --remove takes a label off",
                         change.key, LABEL_VALUE_MAX);
    change.value = arena_strdup(job->arena, admitted);
    for (size_t i = 0; i < job->changes->len; i++)
        if (g_strcmp0(g_array_index(job->changes, struct label_edit, i).key, change.key) == 0)
            return error_set(error, STATUS_INVALID, "the label %s is given twice", change.key);
    g_array_append_val(job->changes, change);
    return true;
}

static bool read_operand(struct labelling *job, char *text, struct error *error)
{
    char *host = find_host(job, text), *equals = strchr(text, '=');
    if (host) {
        g_ptr_array_add(job->hosts, host);
        return true;
    }
    if (equals) {
        *equals = '\0';
        return add_change(job, text, equals + 1, error);
    }
    char **names = naming_expand_hosts(job->store, job->arena, (char *[]){text, NULL}, error);
    for (char **name = names; name && *name; name++) {
        if (!(host = find_host(job, *name)))
            return no_such_host(job, *name, error);
        g_ptr_array_add(job->hosts, host);
    }
    return names;
}

static bool read_arguments(struct labelling *job, struct error *error)
{
    char **operands = job->request->operands;
    if (job->request->sheet && (*operands || job->request->removals || job->request->reset))
        return error_set(error, STATUS_INVALID,
                         "--sheet names the hosts and labels itself; give nothing else with it");
    if (job->request->reset) /* an edit with no key */
        g_array_set_size(job->changes, 1);
    for (char **key = job->request->removals; key && *key; key++)
        if (!add_change(job, *key, NULL, error))
            return false;
    for (; *operands; operands++)
        if (!read_operand(job, *operands, error))
            return false;
    if (job->changes->len && !job->hosts->len)
        return error_set(error, STATUS_INVALID,
                         "name the hosts too, as in: fleetbw label gpu01 vendor=acme");
    for (size_t h = 0; h < job->hosts->len; h++) {
        for (size_t i = 0; i < job->changes->len; i++) {
            struct label_edit edit = g_array_index(job->changes, struct label_edit, i);
            edit.host = job->hosts->pdata[h];
            g_array_append_val(job->edits, edit);
        }
    }
    return true;
}

static void add_row_edits(struct labelling *job, char *host, const struct target *target)
{
    g_ptr_array_add(job->hosts, host);
    for (GTreeNode *node = g_tree_node_first(target->labels); node; node = g_tree_node_next(node)) {
        struct label_edit edit = {host, arena_strdup(job->arena, g_tree_node_key(node)),
                                  arena_strdup(job->arena, g_tree_node_value(node))};
        g_array_append_val(job->edits, edit);
    }
}

/* An asset sheet also lists hosts that were never measured. */
static bool read_sheet(struct labelling *job, struct error *error)
{
    const char *sheet = job->request->sheet;
    g_autoptr(GPtrArray) targets =
        label_sheet_load(sheet, job->request->encoding, job->notes, error);
    if (!targets)
        return false;
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    size_t unknown = 0;
    for (size_t i = 0; i < targets->len; i++) {
        const struct target *target = targets->pdata[i];
        char *host = find_host(job, target->name);
        if (host && !g_hash_table_add(seen, host))
            return error_set(error, STATUS_INVALID, "%s has two rows for %s; keep one", sheet,
                             host);
        if (host)
            add_row_edits(job, host, target);
        else if (unknown++ < WARNINGS_MAX && !no_such_host(job, target->name, error))
            g_ptr_array_add(job->notes, g_strdup_printf("skipping a row: %s", error->message));
    }
    if (unknown > WARNINGS_MAX)
        g_ptr_array_add(job->notes,
                        g_strdup_printf("skipping %zu more such hosts", unknown - WARNINGS_MAX));
    return job->edits->len ||
           error_set(error, STATUS_INVALID,
                     "%s has no label for any host in the history; 'fleetbw label' lists the hosts",
                     sheet);
}

GPtrArray *labelling_apply(struct store *store, struct arena *arena,
                           const struct label_request *request, GPtrArray *notes,
                           struct error *error)
{
    g_autoptr(GPtrArray) known = store_list_names(store, arena, error);
    if (!known)
        return NULL;
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) hosts = g_ptr_array_new();
    g_autoptr(GArray) changes = g_array_new(FALSE, TRUE, sizeof(struct label_edit));
    g_autoptr(GArray) edits = g_array_new(FALSE, FALSE, sizeof(struct label_edit));
    struct labelling job = {request, arena, store, known, by_name, hosts, changes, edits, notes};
    index_names(&job);
    if (!read_arguments(&job, error) || (request->sheet && !read_sheet(&job, error)) ||
        (edits->len && !store_edit_labels(store, edits, error)))
        return NULL;
    return g_ptr_array_ref(hosts->len ? hosts : known);
}

const Fb__HostEntry *labelling_read(struct store *store, struct arena *arena, const char *host,
                                    struct error *error)
{
    g_autoptr(GArray) rows = store_list_host_runs(store, arena, host, error);
    if (!rows || rows->len == 0)
        return rows ? labels_in_force(arena, NULL, NULL) : NULL;
    const struct host_row *row = &g_array_index(rows, struct host_row, rows->len - 1);
    struct run_info run;
    const Fb__HostEntry *entry = store_read_entry(store, arena, row, error);
    if (!entry || !store_read_run(store, arena, row->run_id, &run, error))
        return NULL;
    return labels_in_force(arena, entry, run.plan);
}
