file(GLOB families CONFIGURE_DEPENDS families/*.cpp)

gpud_add_folder(gpud_lowering USES gpud_graph)
target_sources(gpud_lowering PRIVATE ${families})
