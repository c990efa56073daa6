// Counts the instructions of formatted ETMv4 trace with OpenCSD, whose code is all in memory.
//
//     opencsd TRACE TRCCONFIGR [unit ID | dump FILE ADDRESS]...
//
// Each unit is that of a Cortex-A57 or A72.

#include <fcntl.h>
#include <inttypes.h>
#include <opencsd/c_api/opencsd_c_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

static uint64_t instructions;

static void check(int is_good, const char *why) {
    if (!is_good) {
        fprintf(stderr, "opencsd: %s\n", why);
        exit(1);
    }
}

static const uint8_t *map(const char *path, uint32_t *size) {
    struct stat file;
    check(!stat(path, &file), "cannot find a file");
    const uint8_t *bytes = mmap(NULL, *size = file.st_size, PROT_READ, MAP_PRIVATE, open(path, O_RDONLY), 0);
    check(bytes != MAP_FAILED, "cannot read a file");
    return bytes;
}

static ocsd_datapath_resp_t count_range(const void *context, ocsd_trc_index_t index, uint8_t id,
                                        const ocsd_generic_trace_elem *element) {
    (void)context, (void)index, (void)id;
    if (element->elem_type == OCSD_GEN_TRC_ELEM_INSTR_RANGE)
        instructions += element->num_instr_range;
    return OCSD_RESP_CONT;
}

int main(int count, char **arguments) {
    check(count > 3, "expected TRACE TRCCONFIGR [unit ID | dump FILE ADDRESS]...");
    dcd_tree_handle_t tree = ocsd_create_dcd_tree(OCSD_TRC_SRC_FRAME_FORMATTED, OCSD_DFRMTR_FRAME_MEM_ALIGN);
    uint32_t size, used;
    for (int at = 3; at + 1 < count; at += 2) {
        if (!strcmp(arguments[at], "unit")) {
            ocsd_etmv4_cfg unit = {
                .reg_idr0 = 0x28000ea1, .reg_idr1 = 0x4100f403, .reg_idr2 = 0x488,
                .reg_configr = atoi(arguments[2]), .reg_traceidr = atoi(arguments[at + 1]),
                .arch_ver = ARCH_V8, .core_prof = profile_CortexA,
            };
            unsigned char id;
            check(!ocsd_dt_create_decoder(tree, OCSD_BUILTIN_DCD_ETMV4I, OCSD_CREATE_FLG_FULL_DECODER, &unit, &id),
                  "cannot make a decoder");
        } else {
            const uint8_t *code = map(arguments[++at], &size);
            check(at + 1 < count && !ocsd_dt_add_buffer_mem_acc(tree, strtoull(arguments[at + 1], NULL, 0),
                                                                OCSD_MEM_SPACE_ANY, code, size),
                  "cannot place a dump");
        }
    }
    ocsd_dt_set_gen_elem_outfn(tree, count_range, NULL);
    const uint8_t *trace = map(arguments[1], &size);
    for (uint32_t done = 0; done < size; done += used)
        check(OCSD_DATA_RESP_IS_CONT(ocsd_dt_process_data(tree, OCSD_OP_DATA, done, size - done, trace + done, &used)),
              "cannot decode the trace");
    ocsd_dt_process_data(tree, OCSD_OP_EOT, 0, 0, NULL, NULL);
    printf("%" PRIu64 "\n", instructions);
    return 0;
}
