/* Our declarations of NVML, against NVIDIA's own header. */
#include "unit.h"

#include "facts/nvml_api.h"

#if __has_include(<nvml.h>)
#include <nvml.h>
#endif

/* The newest name that we use. */
#ifdef NVML_FI_DEV_NVLINK_COUNT_LINK_RECOVERY_EVENTS

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

static void constants_match(void **state)
{
#define X(ours, theirs, value) assert_int_equal(NV_##ours, NVML_##theirs);
    NVML_CONSTANTS(X)
#undef X
    assert_int_equal(NV_MEMORY_VERSION, nvmlMemory_v2);
    assert_int_equal(NV_FABRIC_VERSION, nvmlGpuFabricInfo_v2);
}

#define assert_member(ours, our_member, theirs, their_member)                                      \
    do {                                                                                           \
        assert_int_equal(sizeof(struct ours), sizeof(theirs));                                     \
        assert_int_equal(offsetof(struct ours, our_member), offsetof(theirs, their_member));       \
        assert_int_equal(sizeof((struct ours *)0)->our_member, sizeof((theirs *)0)->their_member); \
    } while (0)

static void layouts_match(void **state)
{
    assert_member(nvml_pci, domain, nvmlPciInfo_t, domain);
    assert_member(nvml_pci, bus, nvmlPciInfo_t, bus);
    assert_member(nvml_pci, device, nvmlPciInfo_t, device);
    assert_member(nvml_memory, version, nvmlMemory_v2_t, version);
    assert_member(nvml_memory, total, nvmlMemory_v2_t, total);
    assert_member(nvml_memory, free, nvmlMemory_v2_t, free);
    assert_member(nvml_memory, used, nvmlMemory_v2_t, used);
    assert_member(nvml_process, pid, nvmlProcessInfo_t, pid);
    assert_member(nvml_field, id, nvmlFieldValue_t, fieldId);
    assert_member(nvml_field, scope, nvmlFieldValue_t, scopeId);
    assert_member(nvml_field, type, nvmlFieldValue_t, valueType);
    assert_member(nvml_field, result, nvmlFieldValue_t, nvmlReturn);
    assert_member(nvml_field, value.narrow, nvmlFieldValue_t, value.uiVal);
    assert_member(nvml_field, value.wide, nvmlFieldValue_t, value.ullVal);
    assert_member(nvml_confidential, feature, nvmlConfComputeSystemState_t, ccFeature);
    assert_member(nvml_fabric, cluster, nvmlGpuFabricInfo_v2_t, clusterUuid);
    assert_member(nvml_fabric, result, nvmlGpuFabricInfo_v2_t, status);
    assert_member(nvml_fabric, clique, nvmlGpuFabricInfo_v2_t, cliqueId);
    assert_member(nvml_fabric, state, nvmlGpuFabricInfo_v2_t, state);
}

/* Their layouts being the same, NVIDIA's structures can stand for ours in the prototypes. */
#define nvml_pci nvmlPciInfo_st
#define nvml_memory nvmlMemory_v2_st
#define nvml_process nvmlProcessInfo_v2_st
#define nvml_any_fabric nvmlGpuFabricInfoV_t
#define nvml_field nvmlFieldValue_st
#define nvml_confidential nvmlConfComputeSystemState_st

static void prototypes_match(void **state)
{
#define X(ours, symbol, parameters)                                                                \
    if (!__builtin_types_compatible_p(__typeof__(symbol), unsigned parameters)) /* NOLINT */       \
        fail_msg("%s is declared otherwise in nvml.h", #symbol);
    NVML_CALLS(X)
#undef X
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(constants_match),
        cmocka_unit_test(layouts_match),
        cmocka_unit_test(prototypes_match),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#else

static void declarations_match(void **state)
{
    print_message("Skipped: no recent nvml.h was found. Set FLEETBW_NVML_INCLUDE in CMake.\n");
    skip();
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(declarations_match)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#endif
