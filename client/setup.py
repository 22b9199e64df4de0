from setuptools import find_packages, setup

NAME = "surface_layout_client"

setup(
    name=NAME,
    version="0.5.1",
    description="The client and the ROS 2 node of Surface Layout, without its numeric stack.",
    python_requires=">=3.10",
    # A test runs the client with exactly these versions. NumPy's and Pillow's are those of Ubuntu 22.04.
    install_requires=[
        "httpx>=0.23",
        "numpy>=1.21.5",
        "orjson>=3.10",
        "pillow>=9.0.1",
        "typing-extensions>=4.1",
        "websockets>=15",
    ],
    packages=find_packages(),
    package_data={NAME: ["py.typed"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        (f"share/{NAME}/launch", ["launch/surface_layout.launch.xml"]),
    ],
    entry_points={
        "console_scripts": [
            f"surface-layout-ros = {NAME}.ros.node:main",
            f"surface-layout-nav2 = {NAME}.ros.nav2:main",
        ]
    },
)
