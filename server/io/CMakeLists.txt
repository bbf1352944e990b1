gpud_add_folder(gpud_io USES gpud_keys PRIVATELY Boost::headers)
# Boost 1.74's coroutine support does not compile with newer standard libraries.
target_compile_definitions(gpud_io PRIVATE BOOST_ASIO_DISABLE_CO_AWAIT)
