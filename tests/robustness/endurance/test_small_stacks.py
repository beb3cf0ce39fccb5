"""A JVM promises native code only 80 KiB of stack, and running past that ends the process."""

from support import run_python


def test_kernels_and_models_fit(model):
    code = f"""
        import threading
        import numpy as np, ndbridge as nd
        from support import workload
        from ndbridge.infer import Classifier

        def work():
            values, image = nd.random.Generator(0).normal(size=10**5), np.ones((99, 99, 3), "uint8")
            ranked = Classifier({model!r}).classify_image(image)
            strided = nd.compile(lambda x: nd.sum(x[:, ::2], 1))(nd.ones((9, 99))).tolist()
            results.append((workload.digests(), nd.sort(values)[5].item(), ranked, strided))

        results = []
        work()
        threading.stack_size(80 * 1024)
        thread = threading.Thread(target=work)
        thread.start()
        thread.join()
        print(results[0] == results[1])
    """
    assert run_python(code, NDBRIDGE_NUM_THREADS="1").stdout == "True\n"
